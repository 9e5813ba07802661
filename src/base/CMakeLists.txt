ruct_add_layer()
target_link_libraries(ruct_base PUBLIC Threads::Threads m)
