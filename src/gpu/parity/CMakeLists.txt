target_sources(magicshot PRIVATE)
