ruct_add_layer(USES base bootstrap coll core datatype diag gpu msg progress reduce shm)
