#include "cpu/table_walker.h"

#include <algorithm>

namespace magicshot::cpu {

// Every stage but the last ends with a Measure here, so a stage's number is that of its draw.
TableWalker::TableWalker(const Plan& plan, const std::vector<Stage>& stages, std::size_t budget,
                         Pulse& pulse)
    : plan_(plan),
      stages_(stages),
      budget_(budget),
      pulse_(pulse),
      words_(plan.layout.words),
      sign_words_(words_for(plan.layout.signs.bits)),
      checked_(checked_before_draws(plan)),
      unread_((plan.num_draws + std::size_t{1}) * sign_words_),
      branches_(stages, sign_words_),
      root_signs_(sign_words_),
      node_keys_(1 + sign_words_),
      effects_(words_),
      leading_(std::size_t{plan.num_draws + 7} / 8 * 2 * kGroupShots),
      key_(1 + sign_words_),
      before_(words_) {
  for (std::size_t stage = plan.num_draws; stage-- > 0;) {
    u64* const unread = unread_.data() + stage * sign_words_;
    std::copy_n(unread + sign_words_, sign_words_, unread);
    for (const Term& term : stages[stage].signs) unread[term.word] |= term.bits;
  }
  effects_.insert(before_.data());
}

// All the shots take one step, then all take the next, so that their look-ups overlap.
void TableWalker::walk(Batch& batch) {
  with_frame_words(words_, [&](auto words) {
    u32 count = enter(batch, words);
    for (u32 block = 0; count > 0 && block * 8 < plan_.num_draws; ++block) {
      u64* const low = &leading_[std::size_t{block} * 2 * kGroupShots];
      batch.draw(walking_.data(), count, Stream::Outcomes, block, 0, low, low + kGroupShots);
    }
    while (count > 0) count = step(batch, count, words);
  });
}

template <typename Words>
u32 TableWalker::enter(Batch& batch, Words words) {
  u32 count = 0;
  for (const u32 shot : std::span(batch.live).first(batch.num_live)) {
    u64* const frame = batch.frames.data() + std::size_t{shot} * words;
    put_signs_in_key(0, frame, 0);
    const u32 root = root_signs_.find(key_.data());
    u32 next = 0;
    if (root == WordTable::kAbsent) [[unlikely]] {
      next = explore_root(batch.random(shot), frame);
    } else {
      xor_frame(frame, effects_.keys().data() + std::size_t{roots_[root].effect} * words, words);
      next = roots_[root].next;
    }
    positions_[count] = {next, static_cast<u16>(shot), static_cast<u16>(count)};
    walking_[count] = shot;
    count += next != DecisionEdge::kFinished ? 1 : 0;
  }
  return count;
}

template <typename Words>
u32 TableWalker::step(Batch& batch, u32 count, Words words) {
  u64* const frames = batch.frames.data();
  const u64* const checked = checked_.data();
  const u64* const leading = leading_.data();
  u32 kept = 0;
  for (u32 i = 0; i < count; ++i) {
    Position position = positions_[i];
    u64* const frame = frames + std::size_t{position.shot} * words;
    const DecisionNode& node = nodes_[position.node];
    const bool alive = !frames_overlap(frame, checked + std::size_t{node.draw} * words, words);
    const auto drawn = static_cast<u16>(leading[node.draw / 4 * kGroupShots + position.lane] >>
                                        (node.draw % 4 * 16));
    bool outcome = drawn < node.odds.leading();
    if (drawn == node.odds.leading()) [[unlikely]] {
      outcome = draw_outcome(batch.random(position.shot), node.draw, drawn, node.odds);
    }
    const DecisionEdge edge = node.edges[outcome ? 1 : 0];
    if (edge.next == DecisionEdge::kUnknown) [[unlikely]] {
      if (!alive) continue;
      position.node = explore_edge(batch.random(position.shot), frame, position.node, outcome);
    } else {
      xor_frame(frame, effects_.keys().data() + std::size_t{edge.effect} * words, words);
      position.node = edge.next;
    }
    positions_[kept] = position;
    kept += static_cast<u32>(alive) & static_cast<u32>(position.node != DecisionEdge::kFinished);
  }
  return kept;
}

u32 TableWalker::explore_root(const ShotRandom& random, u64* frame) {
  ++misses_;
  const Standing start{0, BranchCache::kFirstState};
  if (!has_room()) {
    finish_without_growing(start, random, frame);
    return DecisionEdge::kFinished;
  }
  std::copy_n(frame, words_, before_.begin());
  const std::vector<u64> signs = key_;
  roots_.push_back(make_edge(start, frame));
  root_signs_.insert(signs.data());
  return roots_.back().next;
}

u32 TableWalker::explore_edge(const ShotRandom& random, u64* frame, u32 node, bool outcome) {
  ++misses_;
  const u32 stage = nodes_[node].draw;
  const auto branch = static_cast<u32>(*node_keys_.key(node));
  const Standing after{stage + 1, branches_[branch].next[outcome ? 1 : 0]};
  std::copy_n(frame, words_, before_.begin());
  if (outcome) plan_.apply(stages_[stage].measure.value().effect, frame);
  if (!has_room()) {
    finish_without_growing(after, random, frame);
    return DecisionEdge::kFinished;
  }
  const DecisionEdge edge = make_edge(after, frame);
  nodes_[node].edges[outcome ? 1 : 0] = edge;
  return edge.next;
}

DecisionEdge TableWalker::make_edge(Standing from, u64* frame) {
  pulse_.beat();
  DecisionEdge edge{DecisionEdge::kFinished, 0};
  for (; from.stage < plan_.num_draws; ++from.stage) {
    const u32 number = branches_.find(from.stage, from.state, frame, true);
    const BranchCache::Branch& branch = branches_[number];
    if (!branch.odds.certain()) {
      edge.next = node_at(from.stage, number, frame);
      break;
    }
    const bool outcome = branch.odds.threshold != 0;
    if (outcome) plan_.apply(stages_[from.stage].measure.value().effect, frame);
    from.state = branch.next[outcome ? 1 : 0];
  }
  xor_words(before_.data(), frame, words_);
  edge.effect = effects_.insert(before_.data()).first;
  return edge;
}

u32 TableWalker::node_at(u32 stage, u32 branch, const u64* frame) {
  key_[0] = branch;
  put_signs_in_key(stage + 1, frame, 1);
  const auto [node, is_new] = node_keys_.insert(key_.data());
  if (is_new) nodes_.push_back({branches_[branch].odds, stage, {}});
  return node;
}

void TableWalker::finish_without_growing(Standing from, const ShotRandom& random, u64* frame) {
  for (; from.stage < plan_.num_draws; ++from.stage) {
    if (frames_overlap(frame, checked_before(from.stage), words_)) return;
    const u32 number = branches_.find(from.stage, from.state, frame, false);
    if (number == WordTable::kAbsent) return finish_on_amplitudes(from, random, frame);
    const BranchCache::Branch& branch = branches_[number];
    const bool outcome = draw_outcome(random, from.stage, branch.odds);
    if (outcome) plan_.apply(stages_[from.stage].measure.value().effect, frame);
    from.state = branch.next[outcome ? 1 : 0];
  }
}

void TableWalker::finish_on_amplitudes(Standing from, const ShotRandom& random, u64* frame) {
  pulse_.beat();
  branches_.load(from.state, state_);
  for (u32 stage = from.stage; stage < plan_.num_draws; ++stage) {
    if (frames_overlap(frame, checked_before(stage), words_)) return;
    const Measure& measure = stages_[stage].measure.value();
    stages_[stage].evolve(state_, frame);
    const Weights weights = state_.weigh(measure);
    const bool outcome = draw_outcome(random, stage, odds_of(weights.zero, weights.one));
    if (outcome) plan_.apply(measure.effect, frame);
    state_.collapse(measure, outcome, weights);
  }
}

bool TableWalker::has_room() const {
  return branches_.bytes() + root_signs_.bytes() + node_keys_.bytes() + effects_.bytes() +
             roots_.capacity() * sizeof(DecisionEdge) + nodes_.capacity() * sizeof(DecisionNode) <
         budget_;
}

void TableWalker::put_signs_in_key(u32 stage, const u64* frame, u32 prefix) {
  const u64* const unread = unread_.data() + std::size_t{stage} * sign_words_;
  for (u32 i = 0; i < sign_words_; ++i) key_[prefix + i] = frame[i] & unread[i];
}

DecisionTable TableWalker::table() const {
  return {sign_words_, root_signs_.keys(), roots_, nodes_, effects_.keys(), 0};
}

}  // namespace magicshot::cpu
