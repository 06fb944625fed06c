#include "count/branches.h"

#include <algorithm>
#include <cmath>

#include "count/cost.h"
#include "portable/draws.h"

namespace magicshot::counting {
namespace {

/// States wait to be stored in batches of about this size for each thread.
constexpr std::size_t kBatchBytes = std::size_t{1} << 20;
/// From this width on, the threads share the gates of one state.
constexpr u32 kWideState = 18;

struct Collapsed {
  bool possible[2] = {};
  State states[2];
  std::vector<Turn> turns;
};

void apply_gates(const Evolve& step, const u64* start, State& state, std::vector<Turn>& turns) {
  const auto flush = [&] {
    if (!turns.empty()) state.apply(turns);
    turns.clear();
  };
  for (const auto& gate : step.gates) {
    if (const auto* turn = std::get_if<SignedRotate>(&gate)) {
      const bool set = turn->slot != kNoBit && get_bit(start, turn->slot);
      turns.push_back(turn_of(turn->rotate, set != turn->negated));
    } else {
      flush();
      state.apply(std::get<Promote>(gate));
    }
  }
  flush();
}

/// The state to measure is the first of `result`. Returns the chance of outcome 1.
Chance collapse(const Measure& measure, Collapsed& result) {
  auto& [zero, one] = result.states;
  const Weights weights = zero.weigh(measure);
  result.possible[0] = weights.probability(false) >= kBranchFloorFp64;
  result.possible[1] = weights.probability(true) >= kBranchFloorFp64;
  if (!result.possible[0]) {
    std::swap(zero, one);
  } else if (result.possible[1]) {
    one.assign(zero);
  }
  if (result.possible[0]) zero.collapse(measure, false, weights);
  if (result.possible[1]) one.collapse(measure, true, weights);
  return {result.possible[1] ? weights.one : 0, result.possible[0] ? weights.zero : 0};
}

}  // namespace

std::size_t bytes_per_start(const Evolve& step) {
  constexpr std::size_t kBookkeeping = 256;
  return (2 * sizeof(double) << step.width) + kBookkeeping;
}

double cost_per_start(const Evolve& step) {
  return cost::kGate * static_cast<double>(step.gates.size()) +
         cost::kGateAmplitude * step.amplitude_work + cost::kState +
         std::ldexp(cost::kStateAmplitude, static_cast<int>(step.width));
}

std::vector<Branch> find_branches(const Evolve& step, const Groups& starts,
                                  const StateStore& before, StateStore& after, Crew& crew) {
  std::vector<Branch> branches(starts.size());
  const std::size_t each = std::max<std::size_t>(1, kBatchBytes / bytes_per_start(step));
  const bool wide = step.width >= kWideState;
  std::vector<Collapsed> batch(wide ? 1 : std::min(starts.size(), each * crew.threads()));
  if (wide) {
    for (State& state : batch[0].states) state.share_work(crew.threads(), &crew.pulse());
  }
  for (std::size_t first = 0; first < starts.size(); first += batch.size()) {
    const std::size_t size = std::min(batch.size(), starts.size() - first);
    crew.run(size, cost_per_start(step) * static_cast<double>(size),
             [&](std::size_t i, unsigned /*worker*/) {
               const u64* start = starts[first + i];
               State& state = batch[i].states[0];
               before.load(static_cast<StateId>(start[0] & kStateMask), state);
               apply_gates(step, start, state, batch[i].turns);
               branches[first + i].one = collapse(step.measure, batch[i]);
             });
    for (std::size_t i = 0; i < size; ++i) {
      for (const int outcome : {0, 1}) {
        if (!batch[i].possible[outcome]) continue;
        branches[first + i].next[outcome] = after.intern(batch[i].states[outcome]);
      }
    }
  }
  return branches;
}

}  // namespace magicshot::counting
