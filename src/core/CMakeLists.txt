ruct_add_layer(USES base bootstrap coll datatype diag gpu msg progress reduce shm ucx_transport)
