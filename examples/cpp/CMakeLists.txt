# A project of its own that uses an installed magicshot:
#   cmake -S examples/cpp -B build-example -DCMAKE_PREFIX_PATH=<where magicshot is installed>
cmake_minimum_required(VERSION 3.21)
project(magicshot_example LANGUAGES CXX)

if(NOT TARGET magicshot::magicshot)
  find_package(magicshot 0.1 REQUIRED)
endif()

add_executable(magic_state magic_state.cpp)
target_link_libraries(magic_state PRIVATE magicshot::magicshot)
