#include "compiler/clifford_table.h"

#include <cmath>
#include <vector>

#include "compiler/pauli.h"

namespace magicshot::compiler {
namespace {

/// R† g R, for R some quarter turns about the axis.
PauliMask pull_back(PauliMask pauli, std::string_view letters, u32 quarters) {
  PauliMask axis;
  for (std::size_t i = 0; i < letters.size(); ++i) {
    axis.x |= u64{letters[i] == 'X' || letters[i] == 'Y'} << i;
    axis.z |= u64{letters[i] == 'Z' || letters[i] == 'Y'} << i;
    axis.phase += letters[i] == 'Y' ? 1 : 0;
  }
  if (!anticommute(pauli, axis)) return pauli;
  axis.phase += 3;
  for (u32 i = 0; i < quarters; ++i) pauli = pauli * axis;
  return pauli;
}

std::optional<CliffordTable> work_out(const Gate& gate) {
  if (gate.kind != GateKind::Unitary || gate.arity > 2) return std::nullopt;
  for (const GateRotation& rotation : gate.rotations) {
    if (rotation.argument >= 0 || !quarter_turns(rotation.half_turns)) return std::nullopt;
  }
  CliffordTable table;
  table.generators = 2U * gate.arity;
  for (u32 g = 0; g < table.generators; ++g) {
    const u64 qubit = u64{1} << g / 2;
    PauliMask back = g % 2 == 0 ? PauliMask{qubit, 0, 0} : PauliMask{0, qubit, 0};
    PauliMask forward = back;
    for (std::size_t i = 0; i < gate.rotations.size(); ++i) {
      const GateRotation& early = gate.rotations[i];
      const GateRotation& late = gate.rotations[gate.rotations.size() - 1 - i];
      forward = pull_back(forward, early.axis, quarter_turns(-early.half_turns).value_or(0));
      back = pull_back(back, late.axis, quarter_turns(late.half_turns).value_or(0));
    }
    table.pulled_back[g] = back;
    table.pushed_forward[g] = forward;
  }
  return table;
}

}  // namespace

const CliffordTable* clifford_table(const Gate& gate) {
  static const std::vector<std::optional<CliffordTable>> tables = [] {
    std::vector<std::optional<CliffordTable>> made;
    for (const Gate& each : all_gates()) made.push_back(work_out(each));
    return made;
  }();
  const std::optional<CliffordTable>& table = tables[&gate - all_gates().data()];
  return table ? &*table : nullptr;
}

std::optional<u32> quarter_turns(double half_turns) {
  const double reduced = std::remainder(half_turns, 2);
  const double quarters = std::round(2 * reduced);
  if (std::abs(reduced - quarters / 2) > kCliffordTolerance) return std::nullopt;
  return static_cast<u32>(quarters + 4) % 4;
}

}  // namespace magicshot::compiler
