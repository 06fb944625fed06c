target_sources(magicshot PRIVATE
  circuit.cpp
  files.cpp
  gate_table.cpp
  gates.cpp
  parser.cpp
  printer.cpp
  qasm/definitions.cpp
  qasm/expression.cpp
  qasm/reader.cpp
  qasm/standard_gates.cpp
  scanner.cpp
  tags.cpp
  text.cpp
  transforms.cpp
  validation.cpp)
