/* ructrun's command line. The options point into argv, which must outlive them. */
#pragma once

#include "launcher/placement.h"

typedef struct {
    const char *name; /* It ends at the first "=", if it has one. */
    const char *value;
    int program; /* -1 for every program. */
} ruct_variable;

typedef struct {
    char **argv;
    const char *directory; /* NULL for ructrun's own. */
    int ranks;             /* 0 if the command line does not say. */
} ruct_program;

typedef struct {
    ruct_program *programs;
    ruct_variable *variables;
    const char *output_directory; /* NULL to forward the output. */
    ruct_policy policy;
    int program_count;
    int variable_count;
    int ranks_per_host; /* 0 if not given. */
    int slots;          /* From lists of hosts; 0 if they give none. */
    bool tag_output;
    bool report_bindings;
    bool no_swap;
    bool exec;
    bool tracker_only; /* Then there is no program, but the first has the number of ranks. */
    bool json;
    bool number_by_task;
    bool help;
    bool version;
} ruct_options;

/* Replaces each ":" in argv with NULL. The caller frees the options, even after a failure. */
RUCT_MUST_USE ruct_status ruct_options_parse(int argc, char **argv, ruct_options *options);
void ruct_options_free(ruct_options *options);

/* The ranks of all programs together, or 0 if that is left to the CPUs at hand. */
int ruct_options_size(const ruct_options *options);

extern const char ruct_options_help[];
