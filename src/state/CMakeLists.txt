include(MagicshotSimd)
magicshot_add_simd_source(sweeps.cpp)
target_sources(magicshot PRIVATE rotation_run.cpp state.cpp state_store.cpp)
