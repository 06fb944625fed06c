// Adds randomness that depends on nothing to a draft: as merged Poisson classes where that is
// exact, and otherwise as a channel.
#pragma once

#include <span>

#include "compiler/distribution.h"
#include "compiler/draft.h"

namespace magicshot::compiler {

class NoiseCollector {
 public:
  /// The draft must have no classes yet. Sites leave its constant for cancel_pairs().
  explicit NoiseCollector(Draft& draft) : draft_(draft) {}

  void add_class(double rate, SinksView effect);

  /// A site where element i of the distribution has effects[i]. Returns the index of the channel
  /// that it became, or ~0.
  u32 add_site(const Distribution& distribution, std::span<const Sinks> effects);

  /// The same for outcomes that exclude each other and need not form a group.
  u32 add_exclusive(std::span<const double> probabilities, u32 likeliest,
                    std::span<const Sinks> effects);

 private:
  Draft& draft_;
  SinkIndex classes_;
};

}  // namespace magicshot::compiler
