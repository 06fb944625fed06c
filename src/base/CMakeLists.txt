target_sources(magicshot PRIVATE isa.cpp machine.cpp parallel.cpp team.cpp)
