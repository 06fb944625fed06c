# A project of its own, since everything in it is built for libFuzzer. See ./run.
cmake_minimum_required(VERSION 3.21)
project(magicshot_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
add_compile_options(-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -fno-sanitize-recover=all
  -fsanitize=address,undefined,float-cast-overflow,fuzzer-no-link)
add_link_options(-fsanitize=address,undefined,fuzzer)

set(MAGICSHOT_ENABLE_CUDA OFF CACHE STRING "")
set(MAGICSHOT_ENABLE_HIP OFF CACHE STRING "")
add_subdirectory(../.. magicshot EXCLUDE_FROM_ALL)

foreach(name circuit qasm formats compiler)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  target_include_directories(${name}_fuzzer PRIVATE .. ../../src)
  target_link_libraries(${name}_fuzzer PRIVATE magicshot)
endforeach()
target_sources(compiler_fuzzer PRIVATE
  ../support/density_matrix.cpp ../support/gate_matrices.cpp ../support/reference.cpp)
