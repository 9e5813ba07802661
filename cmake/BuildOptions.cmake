# Options and compiler flags that hold for every target.

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" top_level)

option(RUCT_BUILD_TESTS "Build the tests, if CMocka is found" ${top_level})
option(RUCT_WERROR "Treat compiler warnings as errors" OFF)
option(RUCT_LTO "Optimise across files, so that the layers cost nothing at run time" ON)
set(RUCT_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

if(top_level AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE RUCT_VERSION="${PROJECT_VERSION}")
# A fused multiply-add would round differently from one instruction set to the next.
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla -ffp-contract=off)
if(RUCT_WERROR)
  add_compile_options(-Werror)
endif()

if(RUCT_SANITIZE)
  add_compile_options(-fsanitize=${RUCT_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -g -O1)
  add_link_options(-fsanitize=${RUCT_SANITIZE})
endif()

# For the layers that a message passes. The compiler would merge the copies of neighbouring fields
# into wide loads, which stall behind a store to shared memory: see ruct_data_view.
set(RUCT_MESSAGE_PATH_OPTIONS -fno-tree-slp-vectorize)

set(RUCT_USE_LTO OFF)
if(RUCT_LTO AND NOT RUCT_SANITIZE)
  include(CheckIPOSupported)
  check_ipo_supported(RESULT RUCT_USE_LTO LANGUAGES C)
endif()

# The build tree has the shape of an installed one, so its commands run in place.
set(RUCT_BIN_DIR "${PROJECT_BINARY_DIR}/bin")
set(RUCT_LIB_DIR "${PROJECT_BINARY_DIR}/lib")
set(RUCT_INCLUDE_DIR "${PROJECT_BINARY_DIR}/include")
