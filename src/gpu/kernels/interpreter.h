// Runs any plan by reading its steps from memory. A generated kernel makes the same calls, written
// out with constants.
#pragma once

#include "gpu/kernels/shot.h"

namespace magicshot::gpu {

template <u32 Value>
struct Constant {
  static constexpr u32 kValue = Value;
};

/// Calls visit(Constant<form>), since registers cannot be indexed by a variable.
template <u32 Bits, typename Visit>
MS_DEVICE void with_form(u32 form, Visit visit) {
  static_assert(Bits <= 4);
  // Form 1 would be an imaginary phase with nothing flipped, which is not Hermitian.
#define MS_FORM(value)                                                            \
  case (value):                                                                   \
    if constexpr ((value) != 1 && (value) < 2U << Bits) visit(Constant<value>{}); \
    break;
#define MS_FOUR_FORMS(first) MS_FORM(first) MS_FORM(first + 1) MS_FORM(first + 2) MS_FORM(first + 3)
  switch (form) {
    MS_FOUR_FORMS(0)
    MS_FOUR_FORMS(4)
    MS_FOUR_FORMS(8)
    MS_FOUR_FORMS(12)
    MS_FOUR_FORMS(16)
    MS_FOUR_FORMS(20)
    MS_FOUR_FORMS(24)
    MS_FOUR_FORMS(28)
    default:
      break;
  }
#undef MS_FOUR_FORMS
#undef MS_FORM
}

template <typename Real, u32 Bits>
MS_DEVICE BranchWeights turn_and_weigh(Tile<Real, Bits>& tile, const Sweep& sweep,
                                       const TileTurn* turns, const MemoryFrame& frame) {
  const Range range = sweep.turns;
  MS_KEEP_LOOP
  for (u32 i = range.begin; i < range.end; ++i) {
    const TileTurn turn = turns[i];
    const bool negated = bit_of(frame, turn.sign_bit);
    with_form<Bits>(turn.pauli.form, [&](auto form) MS_INLINED {
      tile.template turn<decltype(form)::kValue>(turn.pauli, turn.tangent, negated);
    });
  }
  BranchWeights weights{0, 0};
  if (sweep.weighs) {
    const TilePauli pauli = sweep.weighed;
    with_form<Bits>(pauli.form, [&](auto form) MS_INLINED {
      weights = tile.template weigh<decltype(form)::kValue>(pauli);
    });
  }
  return weights;
}

/// Any step but a sweep. Says whether there is any reason to go on.
template <typename RunningShot>
MS_DEVICE bool run_classical_step(RunningShot& shot, const Step& step) {
  const Term* terms = shot.arguments().terms;
  switch (step.kind) {
    case StepKind::Measure:
      shot.measure(step.index, list_of(terms, step.range));
      return true;
    case StepKind::Probe:
      shot.probe(step.index, step.bit);
      return true;
    case StepKind::Readout:
      shot.readout(step.index, step.bit, step.flip_if_zero, step.flip_if_one,
                   list_of(terms, step.range));
      return true;
    case StepKind::Unfold:
      shot.unfold(step.range);
      return true;
    default:
      return shot.check(list_of(terms, step.range));
  }
}

template <u32 Bits, typename Real, typename Crew>
MS_DEVICE void interpret(Shot<Real, Crew, MemoryFrame>& shot) {
  const ActionArguments& arguments = shot.arguments();
  MS_KEEP_LOOP
  for (u32 i = 0; i < arguments.num_steps; ++i) {
    const Step& step = arguments.steps[i];
    if (step.kind == StepKind::Sweep) {
      const Sweep& sweep = arguments.sweeps[step.index];
      shot.template sweep<Bits>(sweep, list_of(arguments.tile_addresses, sweep.tile_addresses),
                                [&](Tile<Real, Bits>& tile) MS_INLINED {
                                  return turn_and_weigh(tile, sweep, arguments.turns, shot.frame());
                                });
    } else if (!run_classical_step(shot, step)) {
      return;
    }
  }
}

}  // namespace magicshot::gpu
