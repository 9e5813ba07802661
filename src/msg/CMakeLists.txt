ruct_add_layer(USES base bootstrap datatype progress shm ucx_transport)
