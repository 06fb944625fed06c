// At one moment of the circuit, the sinks that each possible disturbance would flip.
#pragma once

#include <map>
#include <vector>

#include "compiler/operations.h"
#include "compiler/sinks.h"
#include "plan/folds.h"

namespace magicshot::compiler {

struct Sensitivity {
  /// By generator.
  std::vector<Sinks> generators;
  /// For the records that are made earlier and used later.
  std::map<u32, Sinks> records;
  /// For negating each rotation that stands earlier and runs later.
  std::map<u32, Sinks> rotations;

  [[nodiscard]] Sinks of(std::span<const Factor> product) const {
    Sinks sum;
    for_each_generator(product, [&](u32 generator) { toggle(sum, generators[generator]); });
    return sum;
  }

  /// Steps back over something that flips `sinks` when the frame anticommutes with the product.
  void observe(std::span<const Factor> product, SinksView sinks) {
    for_each_generator(product, [&](u32 generator) { toggle(generators[generator ^ 1U], sinks); });
  }

  /// Steps back over a Clifford gate.
  void pass(const op::Clifford& gate);

  /// Finds sinks of a family that every disturbance flips exactly as it flips the XOR of lower ones
  /// of it, and removes them: from here back, the difference is flipped by nothing. Without this an
  /// error would reach every later measurement, and effects would grow with the circuit's length.
  void link_dependent_sinks(const std::vector<bool>& family, std::vector<BitLink>& links);

  /// Lists and their entries.
  [[nodiscard]] std::size_t size() const;
};

}  // namespace magicshot::compiler
