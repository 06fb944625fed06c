// Runs a plan through a DecisionTable that grows as shots explore it, up to a budget of memory.
//
// A shot on a known way costs a few look-ups. One that leaves it goes stage by stage through the
// BranchCache, where states that are equal up to a phase have merged, and adds its way to the
// table. Once the budget is spent, such a shot works on amplitudes from its last known state.
#pragma once

#include <array>

#include "cpu/branch_cache.h"
#include "cpu/walker.h"
#include "plan/decision_table.h"

namespace magicshot::cpu {

class TableWalker final : public Walker {
 public:
  /// The plan must fit a table, and batches hold at most kGroupShots shots.
  TableWalker(const Plan& plan, const std::vector<Stage>& stages, std::size_t budget, Pulse& pulse);

  void walk(Batch& batch) override;

  /// The shots so far that met an unknown way.
  [[nodiscard]] u64 misses() const { return misses_; }
  void stop_growing() { budget_ = 0; }
  [[nodiscard]] DecisionTable table() const;

 private:
  /// A shot at a node, with its place among the batch's outcome draws.
  struct Position {
    u32 node;
    u16 shot;
    u16 lane;
  };

  /// Where a shot stands before a stage.
  struct Standing {
    u32 stage;
    StateId state;
  };

  /// Returns the number of shots that stand at a node.
  template <typename Words>
  u32 enter(Batch& batch, Words words);
  template <typename Words>
  u32 step(Batch& batch, u32 count, Words words);

  /// These change the frame as an edge would, and return the edge's `next`.
  u32 explore_root(const ShotRandom& random, u64* frame);
  u32 explore_edge(const ShotRandom& random, u64* frame, u32 node, bool outcome);
  /// Follows certain outcomes up to the next node.
  DecisionEdge make_edge(Standing from, u64* frame);
  u32 node_at(u32 stage, u32 branch, const u64* frame);
  void finish_without_growing(Standing from, const ShotRandom& random, u64* frame);
  void finish_on_amplitudes(Standing from, const ShotRandom& random, u64* frame);

  [[nodiscard]] bool has_room() const;
  [[nodiscard]] const u64* checked_before(u32 draw) const {
    return &checked_[std::size_t{draw} * words_];
  }
  /// The frame's signs that stages from this one on read, after `prefix` other words of key_.
  void put_signs_in_key(u32 stage, const u64* frame, u32 prefix);

  const Plan& plan_;
  const std::vector<Stage>& stages_;
  std::size_t budget_;
  Pulse& pulse_;
  u32 words_;
  u32 sign_words_;
  std::vector<u64> checked_;
  /// By stage, the signs that it or a later stage reads.
  std::vector<u64> unread_;

  BranchCache branches_;
  WordTable root_signs_;
  std::vector<DecisionEdge> roots_;
  /// A node is a branch with the signs still to be read.
  WordTable node_keys_;
  std::vector<DecisionNode> nodes_;
  WordTable effects_;
  u64 misses_ = 0;

  std::array<Position, kGroupShots> positions_{};
  std::array<u32, kGroupShots + kRandomStep> walking_{};
  /// For each four draws and each lane, their leading bits.
  std::vector<u64> leading_;
  std::vector<u64> key_;
  std::vector<u64> before_;
  State state_;
};

}  // namespace magicshot::cpu
