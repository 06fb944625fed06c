// Remembers what a stage does to a state under given signs, so that it is worked out once.
#pragma once

#include <vector>

#include "base/word_table.h"
#include "cpu/stages.h"
#include "portable/draws.h"
#include "state/state_store.h"

namespace magicshot::cpu {

class BranchCache {
 public:
  static constexpr StateId kFirstState = 0;

  struct Branch {
    Odds odds;
    /// By outcome, for those that can occur.
    StateId next[2];
  };

  BranchCache(const std::vector<Stage>& stages, u32 sign_words);

  /// The number of the branch at the end of the stage; WordTable::kAbsent if it is unknown and
  /// `may_grow` is false.
  u32 find(u32 stage, StateId state, const u64* frame, bool may_grow);

  [[nodiscard]] const Branch& operator[](u32 number) const { return branches_[number]; }
  void load(StateId id, State& state) const { states_.load(id, state); }
  [[nodiscard]] std::size_t bytes() const {
    return states_.bytes() + keys_.bytes() + branches_.capacity() * sizeof(Branch);
  }

 private:
  Branch work_out(const Stage& stage, StateId state, const u64* frame);

  const std::vector<Stage>& stages_;
  StateStore states_;
  /// The stage and the state, then the signs that the stage reads.
  WordTable keys_;
  std::vector<Branch> branches_;
  std::vector<u64> key_;
  State before_;
  State after_;
};

}  // namespace magicshot::cpu
