#include "cpu/branch_cache.h"

#include <algorithm>

namespace magicshot::cpu {

BranchCache::BranchCache(const std::vector<Stage>& stages, u32 sign_words)
    : stages_(stages), keys_(1 + sign_words), key_(1 + sign_words) {
  states_.intern(State());
}

u32 BranchCache::find(u32 stage, StateId state, const u64* frame, bool may_grow) {
  std::fill(key_.begin(), key_.end(), 0);
  key_[0] = u64{stage} << 32 | state;
  for (const Term& term : stages_[stage].signs) key_[1 + term.word] = frame[term.word] & term.bits;
  const u32 known = keys_.find(key_.data());
  if (known != WordTable::kAbsent || !may_grow) return known;
  branches_.push_back(work_out(stages_[stage], state, frame));
  return keys_.insert(key_.data()).first;
}

BranchCache::Branch BranchCache::work_out(const Stage& stage, StateId state, const u64* frame) {
  const Measure& measure = stage.measure.value();
  states_.load(state, before_);
  stage.evolve(before_, frame);
  const Weights weights = before_.weigh(measure);
  Branch branch{odds_of(weights.zero, weights.one), {}};
  for (const bool outcome : {false, true}) {
    if (branch.odds.certain() && outcome != (branch.odds.threshold != 0)) continue;
    after_.assign(before_);
    after_.collapse(measure, outcome, weights);
    branch.next[outcome ? 1 : 0] = states_.intern(after_);
  }
  return branch;
}

}  // namespace magicshot::cpu
