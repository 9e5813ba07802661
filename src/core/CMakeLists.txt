ruct_add_layer(USES base bootstrap coll datatype diag gpu msg progress reduce shm tracker ucx_transport)
target_compile_options(ruct_core PRIVATE ${RUCT_MESSAGE_PATH_OPTIONS})
