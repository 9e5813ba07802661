ruct_add_layer(USES base bootstrap datatype diag gpu progress reduce shm ucx_transport)
