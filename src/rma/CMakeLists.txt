ruct_add_layer(USES base bootstrap coll core datatype diag gpu msg progress reduce shm)
target_compile_options(ruct_rma PRIVATE ${RUCT_MESSAGE_PATH_OPTIONS})
# ThreadSanitizer ignores fences, and GCC says so. Ours order memory between processes, not threads.
if(RUCT_SANITIZE MATCHES thread)
  target_compile_options(ruct_rma PRIVATE $<$<C_COMPILER_ID:GNU>:-Wno-tsan>)
endif()
