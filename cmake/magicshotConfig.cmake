# Read by find_package(magicshot). It defines the target magicshot::magicshot.
include(CMakeFindDependencyMacro)
find_dependency(Threads)

include("${CMAKE_CURRENT_LIST_DIR}/magicshotTargets.cmake")
