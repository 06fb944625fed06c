file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(magicshot PRIVATE ${sources})
