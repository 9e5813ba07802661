ruct_add_layer(USES base)
