// The gate table: the one description of the language, read by the parser, printer and compiler.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace magicshot {

enum class GateKind : std::uint8_t {
  Unitary,          ///< `rotations`, on each group of `arity` qubits
  ProductRotation,  ///< `rotations[0]`, about each Pauli product among the targets
  Measure,          ///< of `basis`, on each group of `arity` qubits
  MeasureReset,
  Reset,
  MeasureProduct,
  Pad,
  PauliChannel,     ///< see channel_probabilities()
  HeraldedChannel,  ///< the same, and a record that says whether it fired
  CorrelatedError,
  ElseCorrelatedError,
  ReadoutNoise,
  ExpectationValue,
  Detector,
  Observable,
  Annotation,  ///< no effect on a shot: TICK, coordinates, I_ERROR, II_ERROR
  Repeat,
  If,
};

/// One factor exp(-i·a·π·P/2) of a unitary gate, where a is `half_turns`, times the instruction's
/// argument number `argument` if that is not negative.
struct GateRotation {
  std::string_view axis;  ///< P: one of I, X, Y, Z for each target of the group, in their order
  double half_turns = 0;
  int argument = -1;
};

struct Gate {
  std::string_view name;
  GateKind kind = GateKind::Annotation;
  /// Targets in one group; 0 when they do not come in groups of a fixed size.
  std::uint8_t arity = 0;
  /// For measurements and resets, the Pauli on each target of the group. For the two-qubit gates
  /// of the form "if the first Pauli is -1, apply the second" (CX is "ZX"), those two: a record or
  /// sweep bit may stand in the place of a Z.
  std::string_view basis;
  /// The gate up to a global phase, in the order of application.
  std::vector<GateRotation> rotations;
};

std::span<const Gate> all_gates();

/// The gate with this name or alias, in any case; null when there is none.
const Gate* find_gate(std::string_view name);

/// For a PauliChannel or HeraldedChannel, the probability that it fires with each Pauli on one
/// group. The index is a number in base 4 (I, X, Y, Z) whose leading digit is the first target.
/// Entry 0 is a herald with no Pauli, so it is 0 for a PauliChannel.
std::vector<double> channel_probabilities(const Gate& gate, std::span<const double> arguments);

}  // namespace magicshot
