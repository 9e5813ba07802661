ruct_add_layer(USES base bootstrap diag progress)
