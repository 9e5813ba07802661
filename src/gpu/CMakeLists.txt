ruct_add_layer(USES base datatype)
target_link_libraries(ruct_gpu PUBLIC ${CMAKE_DL_LIBS})
