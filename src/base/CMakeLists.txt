target_sources(magicshot PRIVATE isa.cpp parallel.cpp)
