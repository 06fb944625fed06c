// Skips runs of nodes whose outcome is nearly always 0, as it is after small rotations.
#pragma once

#include <span>
#include <vector>

#include "plan/decision_table.h"

namespace magicshot::cpu {

/// The nodes that follow one node along edges of outcome 0 with no effect, as far as their draws
/// share a block of eight. All eight draws are compared at once.
struct alignas(64) Shortcut {
  /// In 16-bit lanes: a shot stops at the first draw whose leading 15 bits are below its limit.
  u64 limits[2] = {0, 0};
  u32 nodes[8] = {};
  u32 block = 0;

  /// The first node whose outcome may not be 0, or else the last.
  [[nodiscard]] u32 destination(u64 low, u64 high) const {
    constexpr u64 kTops = 0x8000800080008000ULL;
    const u64 low_stops = ~((low >> 1 | kTops) - limits[0]) & kTops;
    const u64 high_stops = ~((high >> 1 | kTops) - limits[1]) & kTops;
    // Gathers the four top bits of a word into its highest four.
    constexpr u64 kGather = 0x0000200040008001ULL;
    return nodes[__builtin_ctzll(low_stops * kGather >> 60 | high_stops * kGather >> 60 << 4)];
  }
};

class Shortcuts {
 public:
  /// Brings them up to date, but only as often as the shots walked repay. Old ones stay right,
  /// since a table only grows.
  void refresh(std::span<const DecisionNode> nodes, u32 shots);

  /// Whether the runs are long enough to be worth a look at every step.
  [[nodiscard]] bool pay() const { return !by_node_.empty(); }
  /// The newest nodes may have none yet.
  [[nodiscard]] std::span<const Shortcut> by_node() const { return by_node_; }

 private:
  std::vector<Shortcut> by_node_;
  u64 shots_since_refresh_ = 0;
};

}  // namespace magicshot::cpu
