#include "backends/cpu/conditional_run.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>

#include "base/bits.h"

namespace magicshot::cpu {
namespace {

/// The prices of slicing, in lookups: to transpose one word of each shot, and to test or flip a
/// bit.
constexpr double kCostOfWord = 12;
constexpr double kCostOfBit = 0.05;
/// No fewer shots than this repay slicing.
constexpr std::size_t kFewestSliced = 32;
/// The shots that are tested together.
constexpr std::size_t kTestedTogether = 64;
/// The share of the price of slicing that is spent to learn whether lookups are cheaper.
constexpr double kTrialShare = 0.05;
/// Looking at more words than this for each scan would cost more than the scans.
constexpr std::size_t kMostWordsForScan = 4;

}  // namespace

ConditionalRun::ConditionalRun(const Plan& plan, std::span<const FrameAction> actions)
    : list_(plan, actions), scans_(lookups_.add(list_)) {
  std::map<u32, SlicedWord> words;
  for (const WordTest& test : list_.tests) {
    words[test.word].tested = true;
    sliced_cost_ += kCostOfBit * std::popcount(test.bits);
  }
  for (const WordMask& mask : list_.masks) {
    words[mask.word].flipped = true;
    sliced_cost_ += kCostOfBit * std::popcount(mask.bits);
  }
  for (const auto& [word, use] : words) {
    sliced_words_.push_back({word, use.tested, use.flipped});
    sliced_cost_ += kCostOfWord * (use.tested && use.flipped ? 2 : 1);
  }

  const std::vector<KeyScan>& scans = lookups_.scans;
  if (scans.empty() || std::ranges::any_of(scans, [](const KeyScan& s) { return s.always != 0; }))
    return;
  const auto [first, last] = std::ranges::minmax(scans, {}, &KeyScan::word);
  if (last.word - first.word >= kMostWordsForScan * scans.size()) return;
  first_key_word_ = first.word;
  key_words_ = last.word - first.word + 1;
  key_bits_.resize(key_words_ + BusyTest::kSpareWords);
  triggers_.resize(key_bits_.size());
  for (const KeyScan& scan : scans) key_bits_[scan.word - first.word] |= scan.bits;
  for (const WordTest& test : list_.tests) {
    if (const u32 word = test.word - first.word; word < key_words_)
      triggers_[word] |= test.ones & (0 - test.ones);
  }
}

LookupView ConditionalRun::lookup_view() const {
  return lookups_.view([](const auto& list) { return list.data(); });
}

void ConditionalRun::apply(u64* frame) const {
  run_lookups(lookup_view(), scans_, frame);
}

void ConditionalRun::apply_sliced(Batch& batch, std::span<const u32> shots) const {
  thread_local AlignedVector<u64> slices;
  slices.resize(std::max(slices.size(), std::size_t{kCaseSliceShots} * batch.words));
  case_kernels().run({list_.cases.data(), static_cast<u32>(list_.cases.size()), list_.tests.data(),
                      list_.masks.data(), sliced_words_.data(),
                      static_cast<u32>(sliced_words_.size()), batch.frames.data(), batch.words,
                      shots.data(), static_cast<u32>(shots.size()), slices.data()});
}

std::span<const u32> ConditionalRun::busy_shots(const Batch& batch, std::span<const u32> shots,
                                                u32* room) const {
  if (key_bits_.empty()) return shots;
  static_assert(kFrameSlackWords >= BusyTest::kSpareWords);
  const BusyTest test{key_bits_.data(), triggers_.data(), key_words_,
                      batch.frames.data() + first_key_word_, batch.words};
  u32* end = room;
  for (std::size_t count = 0; !shots.empty(); shots = shots.subspan(count)) {
    count = std::min(kTestedTogether, shots.size());
    for_each_bit(case_kernels().find_busy(test, shots.data(), static_cast<u32>(count)),
                 [&](unsigned i) { *end++ = shots[i]; });
  }
  return {room, end};
}

// Scan by scan, so that no branch depends on which of a shot's words has a key set.
u32 ConditionalRun::look_up(Batch& batch, std::span<const u32> shots) const {
  const LookupView view = lookup_view();
  std::array<u64*, kTestedTogether> frames;
  std::ranges::transform(shots, frames.begin(), [&](u32 shot) { return batch.frame(shot); });
  u32 made = 0;
  for (u32 i = scans_.begin; i < scans_.end; ++i) {
    const KeyScan scan = view.scans[i];
    u64 asking = 0;
    for (std::size_t k = shots.size(); k-- > 0;)
      asking = 2 * asking + (((frames[k][scan.word] | scan.always) & scan.bits) != 0 ? 1 : 0);
    for_each_bit(asking, [&](unsigned k) { made += run_lookups(view, {i, i + 1}, frames[k]); });
  }
  return made;
}

// Lookups go on, from one shot at first, until they have cost clearly more than slicing would have.
// Each shot costs at least one, which may settle that at the start.
void ConditionalRun::apply_to_busy(Batch& batch, std::span<const u32> shots) const {
  if (shots.empty()) return;
  const double sliced_cost_of_shot = sliced_cost_ / static_cast<double>(shots.size());
  double saved = sliced_cost_of_shot < 1 ? -1 : kTrialShare * sliced_cost_;
  if (saved >= 0) {
    saved += sliced_cost_of_shot - run_lookups(lookup_view(), scans_, batch.frame(shots.front()));
    shots = shots.subspan(1);
  }
  while (!shots.empty() && (saved >= 0 || shots.size() < kFewestSliced)) {
    const std::size_t count = std::min(kTestedTogether, shots.size());
    saved += sliced_cost_of_shot * static_cast<double>(count) - look_up(batch, shots.first(count));
    shots = shots.subspan(count);
  }
  if (!shots.empty()) apply_sliced(batch, shots);
}

void ConditionalRun::apply(Batch& batch, std::span<const u32> shots) const {
  if (list_.cases.empty()) return;
  std::array<u32, kCaseSliceShots> room;
  for (std::size_t count = 0; !shots.empty(); shots = shots.subspan(count)) {
    count = std::min<std::size_t>(kCaseSliceShots, shots.size());
    apply_to_busy(batch, busy_shots(batch, shots.first(count), room.data()));
  }
}

// A case changes no sign that it or an earlier one reads.
void ConditionalRun::undo(u64* frame) const {
  std::for_each(list_.cases.rbegin(), list_.cases.rend(), [&](const FrameCase& each) {
    run_case(each, list_.tests.data(), list_.masks.data(), frame);
  });
}

ConditionalRuns find_conditional_runs(const Plan& plan, std::span<const Segment> segments) {
  ConditionalRuns runs(segments.size());
  for (std::size_t segment = 0; segment < segments.size(); ++segment) {
    for (std::span<const FrameAction> rest = segments[segment].frame_actions; !rest.empty();) {
      const bool starts_run = std::holds_alternative<Conditional>(rest.front());
      rest = rest.subspan(starts_run ? runs[segment].emplace_back(plan, rest).size() : 1);
    }
  }
  return runs;
}

}  // namespace magicshot::cpu
