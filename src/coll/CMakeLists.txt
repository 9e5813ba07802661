ruct_add_layer(USES base bootstrap datatype gpu progress reduce shm tracker ucx_transport)
