target_sources(magicshot PRIVATE
  converter.cpp
  decoder.cpp
  encoder.cpp
  packed_rows.cpp
  sweep_frames.cpp)
