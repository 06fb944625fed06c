#include "cpu/shortcuts.h"

#include <algorithm>

namespace magicshot::cpu {
namespace {

constexpr u64 kShotsPerNodeRefreshed = 64;
/// One eighth, in the leading 16 bits.
constexpr u32 kRare = 1U << 13;

bool is_rare(const DecisionNode& node) {
  return node.odds.leading() < kRare;
}

Shortcut shortcut_from(std::span<const DecisionNode> nodes, u32 index) {
  Shortcut shortcut{.block = nodes[index].draw / 8};
  for (bool goes_on = true; goes_on;) {
    const DecisionNode& node = nodes[index];
    const DecisionEdge edge = node.edges[0];
    goes_on = edge.next < nodes.size() && edge.effect == 0 &&
              nodes[edge.next].draw / 8 == shortcut.block && nodes[edge.next].draw > node.draw;
    const u64 limit = goes_on ? node.odds.leading() / 2 + 1 : 0x8000;
    shortcut.limits[node.draw / 4 % 2] |= limit << (node.draw % 4 * 16);
    shortcut.nodes[node.draw % 8] = index;
    index = edge.next;
  }
  return shortcut;
}

}  // namespace

void Shortcuts::refresh(std::span<const DecisionNode> nodes, u32 shots) {
  shots_since_refresh_ += shots;
  if (shots_since_refresh_ < kShotsPerNodeRefreshed * (nodes.size() + 64)) return;
  shots_since_refresh_ = 0;
  by_node_.clear();
  // The oldest nodes are the ones that most shots visit.
  const std::span<const DecisionNode> common = nodes.first(std::min<std::size_t>(nodes.size(), 64));
  if (2 * static_cast<std::size_t>(std::ranges::count_if(common, is_rare)) <= common.size()) return;
  for (u32 index = 0; index < nodes.size(); ++index)
    by_node_.push_back(shortcut_from(nodes, index));
}

}  // namespace magicshot::cpu
