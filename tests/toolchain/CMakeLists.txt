# Built and run by tools/check-gpu-builds.
add_executable(compile_generated_kernels EXCLUDE_FROM_ALL compile_generated_kernels.cpp)
target_include_directories(compile_generated_kernels PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(compile_generated_kernels PRIVATE magicshot)
