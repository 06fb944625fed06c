target_sources(magicshot PRIVATE gpu_executor.cpp)

foreach(part vendor parity)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${part}/CMakeLists.txt)
    add_subdirectory(${part})
  endif()
endforeach()
