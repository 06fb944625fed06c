// The amplitude work of counting: each distinct state and choice of signs is evolved once.
#pragma once

#include <vector>

#include "count/crew.h"
#include "count/groups.h"
#include "count/schedule.h"
#include "state/state_store.h"

namespace magicshot::counting {

/// How a measurement goes for one state and choice of signs.
struct Branch {
  Chance one;
  /// By outcome; unset for one that is impossible.
  StateId next[2] = {};
};

/// The most memory that one start adds to a store, and the nanoseconds that it takes.
std::size_t bytes_per_start(const Evolve& step);
double cost_per_start(const Evolve& step);

/// One branch for each of the starts: keys that hold only what the step sees, and name states of
/// `before`. The states that follow enter `after` in the order of the starts.
std::vector<Branch> find_branches(const Evolve& step, const Groups& starts,
                                  const StateStore& before, StateStore& after, Crew& crew);

}  // namespace magicshot::counting
