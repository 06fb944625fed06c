// A draft with every measurement put off to the end: rotations on |0...0>, then commuting outputs.
// Nothing but anticommutation then orders the rotations.
#pragma once

#include <optional>
#include <vector>

#include "compiler/draft.h"
#include "compiler/pauli.h"

namespace magicshot::compiler {

struct Deferred {
  struct Rotation {
    Pauli axis;
    /// Of the amplitudes: the operator is cos(angle) - i·sin(angle)·axis.
    double angle;
    /// The draft's sink that negates it, or kNoBit.
    u32 sign;
    u32 line;
  };

  struct Output {
    Pauli pauli;
    /// What its eigenvalue -1 flips.
    Sinks sinks;
  };

  /// One for each promotion of the draft.
  u32 qubits = 0;
  /// Those with the same axis and sign are joined, and those that no output sees are gone.
  std::vector<Rotation> rotations;
  std::vector<Output> outputs;
};

/// Nothing if the draft needs its states or records in place, or is too long to search.
std::optional<Deferred> defer_measurements(const Draft& draft);

/// Adds outputs that flip nothing: each Z of one qubit that commutes with the outputs, is not a
/// product of them, and that some rotation disturbs. False if there are none.
bool add_idle_outputs(Deferred& deferred);

}  // namespace magicshot::compiler
