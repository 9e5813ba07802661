ruct_add_layer(USES base bootstrap datatype gpu progress shm ucx_transport)
target_compile_options(ruct_msg PRIVATE ${RUCT_MESSAGE_PATH_OPTIONS})
