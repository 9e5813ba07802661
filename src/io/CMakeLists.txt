ruct_add_layer(USES base bootstrap coll core datatype diag msg progress rma)
