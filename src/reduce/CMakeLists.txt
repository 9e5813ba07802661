set(x86_sets set_avx2.c set_avx512.c)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  ruct_add_layer(USES base)
else()
  ruct_add_layer(USES base EXCLUDE ${x86_sets})
endif()

# The sets are vectorised in every build type. They stay out of link-time optimisation, which
# could only blur which code may use which instructions.
set(vectorise -O3 -fno-lto $<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>)
set_property(SOURCE set_portable.c PROPERTY COMPILE_OPTIONS ${vectorise})
set_property(SOURCE set_avx2.c PROPERTY COMPILE_OPTIONS ${vectorise} -mavx2 -mf16c)
set_property(SOURCE set_avx512.c PROPERTY COMPILE_OPTIONS ${vectorise} -mf16c -mavx512f -mavx512bw
             -mavx512vl -mavx512dq -mprefer-vector-width=512)

# A vectorised complex product computes sums that it discards, and those can trap. Clang must also
# be told to keep quiet comparisons quiet.
set_property(SOURCE scalar.c PROPERTY COMPILE_OPTIONS -fno-lto -fno-tree-vectorize
             -fno-tree-slp-vectorize -ftrapping-math)
