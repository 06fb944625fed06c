include(MagicshotSimd)
magicshot_add_simd_source(block_sweeps.cpp)
magicshot_add_simd_source(sweeps.cpp)
target_sources(magicshot PRIVATE fusion.cpp rotation_run.cpp state.cpp state_store.cpp)
