/* For the files that define extensions, whose names cmake/Api.cmake does not alias. */
#pragma once

#ifdef RUCT_FORWARDERS_ARE_WEAK
#define RUCT_FORWARDER_ATTRIBUTES visibility("default"), weak
#else
#define RUCT_FORWARDER_ATTRIBUTES visibility("default")
#endif

/* Begins the definition of a function and of its profiling name. */
#define RUCT_FORWARDER(name, parameters)                                              \
    __attribute__((RUCT_FORWARDER_ATTRIBUTES)) int P##name parameters;                \
    __attribute__((RUCT_FORWARDER_ATTRIBUTES, alias("P" #name))) int name parameters; \
    int P##name parameters
