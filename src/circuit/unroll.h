#pragma once

#include <cstdint>

#include "base/pulse.h"
#include "magicshot/circuit.h"

namespace magicshot {

/// Calls visit(instruction) in the order of a run, with REPEAT blocks unrolled and IF blocks whole.
/// Call Circuit::check_size() first.
template <typename Visit>
void for_each_unrolled(const Circuit& circuit, Pulse& pulse, Visit&& visit) {
  for (const Instruction& instruction : circuit.instructions()) {
    if (instruction.gate->kind != GateKind::Repeat) {
      pulse.tick(1 + instruction.targets.size());
      visit(instruction);
      continue;
    }
    for (std::uint64_t turn = 0; turn < instruction.repetitions; ++turn) {
      pulse.tick();
      for_each_unrolled(*instruction.body, pulse, visit);
    }
  }
}

}  // namespace magicshot
