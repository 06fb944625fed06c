#include "state/rotation_run.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "base/bits.h"
#include "base/parallel.h"

namespace magicshot {
namespace {

constexpr unsigned kBlockBits = 10;
constexpr u64 kBlockSize = u64{1} << kBlockBits;
constexpr unsigned kLineBits = std::countr_zero(kMaxLanes);
constexpr u64 kBlocksPerTask = 16;
constexpr std::size_t kMostTurnsPerPass = 512;

/// A subspace of the index bits that holds the bits of a cache line. Its basis is reduced: the
/// highest bit of each element is in no other.
class Subspace {
 public:
  Subspace() {
    for (unsigned bit = 0; bit < kLineBits; ++bit) include(u64{1} << bit);
  }

  /// False, with nothing changed, if the block would grow too large.
  bool include(u64 flips) {
    for (const u64 element : basis_) {
      if ((flips & std::bit_floor(element)) != 0) flips ^= element;
    }
    if (flips == 0) return true;
    if (basis_.size() == kBlockBits) return false;
    for (u64& element : basis_) {
      if ((element & std::bit_floor(flips)) != 0) element ^= flips;
    }
    basis_.push_back(flips);
    leading_ |= std::bit_floor(flips);
    return true;
  }

  /// The Pauli on the coordinates of a block.
  [[nodiscard]] PauliMask restrict(const PauliMask& pauli) const {
    PauliMask local{0, 0, pauli.phase};
    for (std::size_t i = 0; i < basis_.size(); ++i) {
      local.x |= u64{(pauli.x & std::bit_floor(basis_[i])) != 0} << i;
      local.z |= u64{parity(pauli.z & basis_[i])} << i;
    }
    return local;
  }

  /// For each cache line of a block, its index relative to the block's first.
  [[nodiscard]] std::vector<u64> lines() const {
    std::vector<u64> offsets{0};
    for (std::size_t i = kLineBits; i < basis_.size(); ++i) {
      for (std::size_t j = 0, n = offsets.size(); j < n; ++j) {
        offsets.push_back(offsets[j] ^ basis_[i]);
      }
    }
    return offsets;
  }

  /// The first index of a block: its number, spread over the bits that lead no basis element.
  [[nodiscard]] u64 origin(u64 block) const {
    for_each_bit(leading_, [&](unsigned bit) { block += block & (~u64{0} << bit); });
    return block;
  }

 private:
  std::vector<u64> basis_;
  u64 leading_ = 0;
};

void run_pass(Amplitudes amplitudes, unsigned width, const Subspace& subspace,
              std::span<const Turn> turns, unsigned threads, Pulse* pulse) {
  const std::vector<u64> lines = subspace.lines();
  std::vector<Turn> restricted(turns.begin(), turns.end());
  for (Turn& turn : restricted) turn.pauli = subspace.restrict(turn.pauli);

  const u64 tasks = (u64{1} << (width - kBlockBits)) / kBlocksPerTask;
  parallel_for(tasks, threads, [&](std::size_t task, unsigned worker) {
    constexpr std::size_t kLineBytes = kMaxLanes * sizeof(double);
    // The gap keeps the two arrays from competing for the same cache sets.
    alignas(64) double block[2][kBlockSize + 4 * kMaxLanes];
    std::vector<Turn> local = restricted;
    for (u64 number = task * kBlocksPerTask; number < (task + 1) * kBlocksPerTask; ++number) {
      const u64 origin = subspace.origin(number);
      for (std::size_t i = 0; i < turns.size(); ++i) {
        local[i].sin = parity(turns[i].pauli.z & origin) ? -turns[i].sin : turns[i].sin;
      }
      for (std::size_t i = 0; i < lines.size(); ++i) {
        std::memcpy(&block[0][i * kMaxLanes], amplitudes.real + (origin ^ lines[i]), kLineBytes);
        std::memcpy(&block[1][i * kMaxLanes], amplitudes.imag + (origin ^ lines[i]), kLineBytes);
      }
      sweeps().rotate({block[0], block[1]}, kBlockSize, local.data(), local.size());
      for (std::size_t i = 0; i < lines.size(); ++i) {
        std::memcpy(amplitudes.real + (origin ^ lines[i]), &block[0][i * kMaxLanes], kLineBytes);
        std::memcpy(amplitudes.imag + (origin ^ lines[i]), &block[1][i * kMaxLanes], kLineBytes);
      }
    }
    if (worker == 0 && pulse != nullptr) pulse->beat();
  });
}

}  // namespace

void rotate_in_blocks(Amplitudes amplitudes, unsigned width, std::span<const Turn> turns,
                      unsigned threads, Pulse* pulse) {
  while (!turns.empty()) {
    Subspace subspace;
    std::size_t count = 0;
    while (count < std::min(turns.size(), kMostTurnsPerPass) &&
           subspace.include(turns[count].pauli.x)) {
      ++count;
    }
    for (unsigned bit = 0; bit < width && subspace.include(u64{1} << bit);) ++bit;
    run_pass(amplitudes, width, subspace, turns.first(count), threads, pulse);
    turns = turns.subspan(count);
  }
}

}  // namespace magicshot
