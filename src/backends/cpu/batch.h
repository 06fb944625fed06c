// Consecutive shots that go through each stage together.
#pragma once

#include <algorithm>
#include <array>
#include <type_traits>
#include <vector>

#include "backends/cpu/random_lanes.h"
#include "base/aligned_vector.h"
#include "portable/draws.h"

namespace magicshot::cpu {

/// Shots that draw their random numbers together, few enough to stay in the cache.
inline constexpr u32 kChunkShots = 256;

/// Words that may be read past the last frame of a batch.
inline constexpr u32 kFrameSlackWords = 8;

/// The faults that fired in each shot of a batch, by the number that pick_fault() gives.
struct FaultLog {
  /// The most that are kept of one shot; 0 when nothing reads them.
  u32 capacity = 0;
  /// By shot. A count goes on past the capacity.
  std::vector<u32> counts;
  std::vector<u32> faults;

  void reset(u32 shots, u32 new_capacity) {
    capacity = new_capacity;
    if (capacity == 0) return;
    counts.assign(shots, 0);
    faults.resize(std::size_t{shots} * capacity);
  }
  void add(u32 shot, u32 fault) {
    const u32 place = counts[shot]++;
    if (place < capacity) faults[std::size_t{shot} * capacity + place] = fault;
  }
  [[nodiscard]] const u32* of(u32 shot) const { return &faults[std::size_t{shot} * capacity]; }
};

struct Batch {
  u64 seed = 0;
  u64 first_shot = 0;
  u32 shots = 0;
  u32 words = 1;
  /// By shot, counted from `first_shot`, and sized by make_room(). Only those of live shots are
  /// set.
  AlignedVector<u64> frames;
  std::vector<double> exp_vals;
  /// The first `num_live` are the shots neither discarded nor fault-free, in rising order.
  std::vector<u32> live;
  u32 num_live = 0;
  /// The shots that a Sieve has finished: a bit for each, their number, and their one final frame.
  std::vector<u64> fault_free;
  u32 num_fault_free = 0;
  const u64* fault_free_frame = nullptr;
  FaultLog fault_log;

  /// Grows `frames` to hold this many, of the present `words`, and the slack after them.
  void make_room(u32 count) {
    frames.resize(std::max(frames.size(), std::size_t{count} * words + kFrameSlackWords));
  }
  [[nodiscard]] u64* frame(u32 shot) { return &frames[std::size_t{shot} * words]; }
  [[nodiscard]] const u64* frame(u32 shot) const { return &frames[std::size_t{shot} * words]; }
  [[nodiscard]] ShotRandom random(u32 shot) const { return {seed, first_shot + shot}; }

  /// See RandomLanes.
  void draw(const u32* shots, u32 count, Stream stream, u32 index, u32 block, u64* low,
            u64* high) const {
    random_lanes()(seed, first_shot, shots, count, index, stream_word(stream, block), low, high);
  }
};

/// The leading bits of eight consecutive outcome draws, for each shot of a chunk.
class LeadingBits {
 public:
  /// Generates the eight that include this draw. `shots` has room for whole kRandomSteps.
  void generate(const Batch& batch, const u32* shots, u32 count, u32 draw) {
    batch.draw(shots, count, Stream::Outcomes, draw / 8, 0, halves_[0].data(), halves_[1].data());
  }
  /// As outcome_leading(), for shots[i].
  [[nodiscard]] u16 of(u32 i, u32 draw) const {
    return static_cast<u16>(halves_[draw / 4 % 2][i] >> (draw % 4 * 16));
  }

 private:
  std::array<u64, kChunkShots> halves_[2];
};

/// Frames up to this long are handled whole, and longer ones by the words that matter.
inline constexpr u32 kShortFrameWords = 8;

/// Calls `body` with the number of words, as a constant if the frame is short.
template <u32 kWords = 1, typename Body>
void with_frame_words(u32 words, Body body) {
  if constexpr (kWords > kShortFrameWords) {
    body(words);
  } else if (words == kWords) {
    body(std::integral_constant<u32, kWords>{});
  } else {
    with_frame_words<kWords + 1>(words, body);
  }
}

template <typename Words>
void xor_frame(u64* __restrict frame, const u64* __restrict other, Words words) {
  for (u32 i = 0; i < words; ++i) frame[i] ^= other[i];
}

template <typename Words>
u64 shared_bits(const u64* frame, const u64* other, Words words) {
  u64 shared = 0;
  for (u32 i = 0; i < words; ++i) shared |= frame[i] & other[i];
  return shared;
}

template <typename Words>
bool frames_overlap(const u64* frame, const u64* other, Words words) {
  return shared_bits(frame, other, words) != 0;
}

}  // namespace magicshot::cpu
