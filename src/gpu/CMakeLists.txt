target_sources(magicshot PRIVATE
  advisor.cpp
  emulator/block_runner.cpp
  emulator/built_in_kernels.cpp
  emulator/emulated_device.cpp
  emulator/fiber.cpp
  emulator/host_compiler.cpp
  gpu_executor.cpp
  launcher.cpp
  lowering/address_map.cpp
  lowering/generate.cpp
  lowering/generate_steps.cpp
  lowering/lowered_plan.cpp
  lowering/schedule.cpp
  lowering/sweep_writer.cpp
  lowering/tables.cpp
  pipeline.cpp
  workspace.cpp)

foreach(part vendor parity)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${part}/CMakeLists.txt)
    add_subdirectory(${part})
  endif()
endforeach()
