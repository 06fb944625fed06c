#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "magicshot/gates.h"

namespace magicshot {

class Circuit;

struct Target {
  enum class Kind : std::uint8_t { Qubit, PauliX, PauliY, PauliZ, Record, Sweep, Combiner };

  Kind kind = Kind::Qubit;
  bool inverted = false;
  /// The qubit, the k of rec[-k], or the sweep bit.
  std::uint32_t value = 0;

  friend bool operator==(const Target&, const Target&) = default;
};

/// One line of a circuit. A tag that stands for a gate is resolved: `S[T]` is held as `T`.
struct Instruction {
  const Gate* gate = nullptr;
  std::vector<double> arguments;
  /// For IF, the one record that it tests.
  std::vector<Target> targets;
  std::string tag;
  /// The block of a REPEAT or an IF, and how many times it runs (1 for an IF).
  std::shared_ptr<const Circuit> body;
  std::uint64_t repetitions = 0;
  /// Where it stood in its text, counted from 1; 0 when it was built by a program.
  std::uint32_t line = 0;
};

/// A list of valid instructions. Counts saturate at 2^64 - 1.
class Circuit {
 public:
  Circuit() = default;
  /// Parses circuit text; throws CircuitError.
  explicit Circuit(std::string_view text);
  /// Reads circuit text, or OpenQASM 2 from a file named *.qasm.
  static Circuit from_file(const std::filesystem::path& path);
  static Circuit from_qasm(std::string_view text);

  /// Checks the instruction and adds it.
  void append(Instruction instruction);

  [[nodiscard]] std::span<const Instruction> instructions() const { return instructions_; }
  /// Text that parses back to an equal circuit, with no digit lost.
  [[nodiscard]] std::string str() const;

  /// The largest qubit index, plus one.
  [[nodiscard]] std::uint64_t num_qubits() const;
  [[nodiscard]] std::uint64_t num_measurements() const;
  [[nodiscard]] std::uint64_t num_detectors() const;
  [[nodiscard]] std::uint64_t num_observables() const;
  [[nodiscard]] std::uint64_t num_exp_vals() const;
  [[nodiscard]] std::uint64_t num_sweep_bits() const;
  /// Instructions plus targets, once every REPEAT block is unrolled.
  [[nodiscard]] std::uint64_t num_operations() const;

 private:
  std::vector<Instruction> instructions_;
};

}  // namespace magicshot
