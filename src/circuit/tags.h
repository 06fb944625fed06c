// Tags that stand for gates, so that Stim's language can hold all of ours.
//
// Tsim's tags name one gate each: S[T], I[R_Z(theta=0.3*pi)]. Any other instruction travels as a
// carrier: an identity on the same qubits whose tag is "magicshot:" and the instruction's text.
#pragma once

#include <string_view>

#include "magicshot/circuit.h"

namespace magicshot {

/// In a tag, a backslash and kTagEscapes[i] stand for kTagEscaped[i].
inline constexpr std::string_view kTagEscapes = "nrBC";
inline constexpr std::string_view kTagEscaped = "\n\r\\]";

/// Turns an instruction with one of Tsim's tags into the gate that it means.
void resolve_gate_tag(Instruction& instruction);

bool is_carrier(const Instruction& instruction);

/// What a carrier holds: several copies, if Stim has joined equal neighbours.
Circuit unpack_carrier(const Instruction& carrier);

/// The tagged instruction of Stim's that stands for one whose gate Stim lacks.
Instruction as_stim_instruction(const Instruction& instruction);

}  // namespace magicshot
