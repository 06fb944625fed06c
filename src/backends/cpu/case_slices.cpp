// Shot i is bit i / 4 of lane i % 4. So a plain list of one word for each shot becomes 64 slices by
// the same transposition in every lane.
#include "backends/cpu/case_slices.h"

#include "backends/cpu/slice_transposition.h"
#include "base/vectors.h"

namespace magicshot::MAGICSHOT_ISA {
namespace {

using cpu::CaseSliceJob;
using cpu::kCaseSliceShots;
using cpu::SlicedWord;
using Slice = u64 __attribute__((vector_size(kCaseSliceShots / 8), may_alias));

/// From one word of each shot to its 64 slices, and back.
void transpose(Slice* slices) {
  transpose_slices(slices, 1, slices);
}

/// Toggles `sum` in the shots where the tests all hold.
MS_PORTABLE void add_where_all_hold(Range range, const WordTest* tests, const Slice* slices,
                                    Slice& sum) {
  Slice holds = ~Slice{};
  for (u32 i = range.begin; i < range.end; ++i) {
    const Slice* const word = slices + u64{64} * tests[i].word;
    for (u64 ones = tests[i].ones; ones != 0; ones &= ones - 1) holds &= word[lowest_bit(ones)];
    for (u64 zeros = tests[i].bits ^ tests[i].ones; zeros != 0; zeros &= zeros - 1) {
      holds &= ~word[lowest_bit(zeros)];
    }
  }
  sum ^= holds;
}

// No case flips a bit that it tests, so consecutive cases with one effect apply it together.
MS_PORTABLE void run_on_slices(const CaseSliceJob& job, Slice* slices) {
  for (u32 next = 0; next < job.num_cases;) {
    const Range effect = job.cases[next].effect;
    Slice odd{};
    for (; next < job.num_cases && job.cases[next].effect.begin == effect.begin; ++next)
      add_where_all_hold(job.cases[next].tests, job.tests, slices, odd);
    if ((odd[0] | odd[1] | odd[2] | odd[3]) == 0) continue;
    for (u32 i = effect.begin; i < effect.end; ++i) {
      Slice* const word = slices + u64{64} * job.masks[i].word;
      for (u64 bits = job.masks[i].bits; bits != 0; bits &= bits - 1) word[lowest_bit(bits)] ^= odd;
    }
  }
}

// The slices of a word that is tested hold its value, and those of any other word its change.
void run_cases(const CaseSliceJob& shared_job) {
  const CaseSliceJob job = shared_job;
  auto* const slices = reinterpret_cast<Slice*>(job.slices);
  for (u32 w = 0; w < job.num_sliced_words; ++w) {
    const SlicedWord sliced = job.sliced_words[w];
    u64* const by_shot = job.slices + u64{kCaseSliceShots} * sliced.word;
    const u64* const held = job.frames + sliced.word;
    const u32 loaded = sliced.tested ? job.count : 0;
#pragma GCC unroll 4
    for (u32 i = 0; i < loaded; ++i) by_shot[i] = held[u64{job.shots[i]} * job.words];
    for (u32 i = loaded; i < kCaseSliceShots; ++i) by_shot[i] = 0;
    if (sliced.tested) transpose(slices + u64{64} * sliced.word);
  }

  run_on_slices(job, slices);

  for (u32 w = 0; w < job.num_sliced_words; ++w) {
    const SlicedWord sliced = job.sliced_words[w];
    if (!sliced.flipped) continue;
    transpose(slices + u64{64} * sliced.word);
    const u64* const by_shot = job.slices + u64{kCaseSliceShots} * sliced.word;
    const u64 kept = sliced.tested ? 0 : ~u64{0};
#pragma GCC unroll 4
    for (u32 i = 0; i < job.count; ++i) {
      u64& held = job.frames[u64{job.shots[i]} * job.words + sliced.word];
      held = (held & kept) ^ by_shot[i];
    }
  }
}

// Each lane gathers the shots that are busy in its own words.
u64 find_busy(const cpu::BusyTest& test, const u32* shots, u32 count) {
  static_assert(cpu::BusyTest::kSpareWords >= kLanes);
  Words busy{};
  for (u32 first = 0; first < test.tested_words; first += kLanes) {
    const Words key_bits = vector_at<Words>(test.key_bits + first);
    const Words triggers = vector_at<Words>(test.triggers + first);
    Words own_bit = Words{} + 1;
#pragma GCC unroll 4
    for (u32 i = 0; i < count; ++i, own_bit += own_bit) {
      const auto held = vector_at<Words>(test.frames + u64{shots[i]} * test.words + first);
      busy |= Words((held & key_bits) != 0) & Words((held & triggers) != 0) & own_bit;
    }
  }
  u64 any = 0;
  for (u32 lane = 0; lane < kLanes; ++lane) any |= busy[lane];
  return any;
}

}  // namespace

const cpu::CaseKernels kCaseKernels{run_cases, find_busy};

}  // namespace magicshot::MAGICSHOT_ISA
