cmake_minimum_required(VERSION 3.21)
project(magicshot VERSION 0.1.0 LANGUAGES CXX)

option(MAGICSHOT_BUILD_TESTS "Build the C++ tests (needs GoogleTest)" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")

find_package(Threads REQUIRED)

add_library(magicshot STATIC)
add_library(magicshot::magicshot ALIAS magicshot)
target_compile_features(magicshot PUBLIC cxx_std_20)
target_compile_options(magicshot PRIVATE -Wall -Wextra)
target_compile_definitions(magicshot PRIVATE MAGICSHOT_VERSION="${PROJECT_VERSION}")
target_include_directories(magicshot
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(magicshot PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

foreach(layer base circuit plan state compiler cpu gpu count io api)
  add_subdirectory(src/${layer})
endforeach()

if(MAGICSHOT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
