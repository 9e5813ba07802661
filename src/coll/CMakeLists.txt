ruct_add_layer(USES base bootstrap datatype diag gpu msg progress reduce shm ucx_transport)
