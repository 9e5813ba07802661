ruct_add_layer(USES base bootstrap coll datatype gpu progress reduce shm tracker ucx_transport)
