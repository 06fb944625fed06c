target_sources(magicshot PRIVATE parallel.cpp)
