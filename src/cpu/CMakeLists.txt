include(MagicshotSimd)
magicshot_add_simd_source(random_lanes.cpp)
target_sources(magicshot PRIVATE
  branch_cache.cpp
  cpu_executor.cpp
  ending.cpp
  noise_sampler.cpp
  rows.cpp
  shortcuts.cpp
  stages.cpp
  table_walker.cpp
  tree_walker.cpp
  worker.cpp
)
