target_sources(magicshot PRIVATE decision_table.cpp describe.cpp folds.cpp noise_tables.cpp)
