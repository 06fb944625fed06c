// The steps of one shot, written once for every tier and for general and generated kernels.
#pragma once

#include "gpu/kernels/crews.h"
#include "gpu/kernels/frames.h"
#include "gpu/kernels/random.h"
#include "gpu/kernels/tile.h"

namespace magicshot::gpu {

/// Takes the tiles `first`, `first + stride` and so on. `work(tile)` turns and weighs one.
template <u32 Bits, typename Real, typename Work>
MS_DEVICE BranchWeights sweep_tiles(const Sweep& sweep, List<u32> tile_addresses,
                                    const Amplitudes<Real>& amplitudes, const Branch& branch,
                                    u32 first, u32 stride, Work work) {
  BranchWeights sum{0, 0};
  MS_KEEP_LOOP
  for (u32 number = first; number < 1U << tile_addresses.size; number += stride) {
    u32 base = 0;
    for (u32 bit = 0; bit < tile_addresses.size; ++bit) {
      if ((number >> bit & 1U) != 0) base ^= tile_addresses.records[bit];
    }
    Tile<Real, Bits> tile(sweep, amplitudes, base, branch);
    const BranchWeights weights = work(tile);
    sum = {sum.zero + weights.zero, sum.one + weights.one};
    if (sweep.stores) tile.store(sweep, amplitudes);
  }
  return sum;
}

/// Every lane of the crew makes every call, and comes to the same decisions.
template <typename Real, typename Crew, typename Frame>
class Shot {
 public:
  /// A shot that is not `alive` only keeps step with the other teams of its block.
  MS_DEVICE Shot(const ActionArguments& arguments, Crew crew, Amplitudes<Real> amplitudes, u32 row,
                 bool alive)
      : arguments_(arguments),
        crew_(crew),
        amplitudes_(amplitudes),
        frame_(arguments.batch.frame(row), arguments.batch.words),
        draws_(RowRandom(arguments.batch, row), Stream::Outcomes),
        row_(row),
        alive_(alive) {}

  [[nodiscard]] MS_DEVICE const ActionArguments& arguments() const { return arguments_; }
  [[nodiscard]] MS_DEVICE const Frame& frame() const { return frame_; }
  [[nodiscard]] MS_DEVICE bool bit(u32 index) const { return bit_of(frame_, index); }
  [[nodiscard]] MS_DEVICE const Branch& branch() const { return branch_; }
  MS_DEVICE void set_weights(BranchWeights weights) { weights_ = weights; }

  template <u32 Bits, typename Work>
  MS_DEVICE void sweep(const Sweep& sweep, List<u32> tile_addresses, Work work) {
    BranchWeights weights{0, 0};
    if (alive_) {
      weights = sweep_tiles<Bits>(sweep, tile_addresses, amplitudes_, branch_, crew_.lane(),
                                  crew_.size(), work);
    }
    if (sweep.weighs) {
      weights_ = crew_.sum(weights);
    } else {
      crew_.sync();
    }
  }

  MS_DEVICE void measure(u32 draw, List<Term> effect) {
    constexpr double kFloor = sizeof(Real) == sizeof(double) ? kBranchFloorFp64 : kBranchFloorFp32;
    bool outcome = false;
    if (arguments_.forced_outcomes != nullptr) {
      outcome = arguments_.forced_outcomes[draw] != 0;
      if (alive_) force(draw, outcome, kFloor);
    } else if (alive_) {
      outcome = draw_with(draw, odds_of(weights_.zero, weights_.one, kFloor));
    }
    branch_ = {inverse_root(outcome ? weights_.one : weights_.zero), outcome};
    flip_if(outcome, effect);
  }

  MS_DEVICE void probe(u32 column, u32 sign_bit) {
    if (alive_ && crew_.lane() == 0) {
      const double zero = bit(sign_bit) ? weights_.one : weights_.zero;
      const double one = bit(sign_bit) ? weights_.zero : weights_.one;
      arguments_.exp_vals[u64{row_} * arguments_.num_exp_vals + column] =
          (zero - one) / (zero + one);
    }
    crew_.sync();
  }

  MS_DEVICE void readout(u32 draw, u32 input_bit, Odds if_zero, Odds if_one, List<Term> effect) {
    const u64 threshold = alive_ && bit(input_bit) ? if_one.threshold : if_zero.threshold;
    crew_.sync();
    flip_if(draw_with(draw, {threshold}), effect);
  }

  /// Whether there is any reason to go on.
  [[nodiscard]] MS_DEVICE bool check(List<Term> bits) {
    if (alive_ && arguments_.forced_outcomes == nullptr) alive_ = !any_set(frame_, bits);
    return crew_.any(alive_);
  }

  MS_DEVICE void unfold(Range folds) {
    if (alive_ && (!Frame::kInMemory || crew_.lane() == 0)) {
      MS_KEEP_LOOP
      for (u32 i = folds.begin; i < folds.end; ++i) {
        const Fold fold = arguments_.folds[i];
        frame_.flip(fold.target, fold.of(frame_.word(fold.source)));
      }
    }
    crew_.sync();
  }

  /// Only for a shot that began alive.
  MS_DEVICE void finish() const {
    if (crew_.lane() != 0) return;
    if (alive_) {
      frame_.store(arguments_.batch.frame(row_));
    } else {
      arguments_.batch.kept[row_] = 0;
    }
  }

 private:
  MS_DEVICE bool draw_with(u32 draw, Odds odds) {
    return draws_.random().outcome(draws_.block(draw / 8), draw, odds.leading(), odds.threshold);
  }

  MS_DEVICE void force(u32 draw, bool outcome, double floor) {
    const double share = (outcome ? weights_.one : weights_.zero) / (weights_.zero + weights_.one);
    if (crew_.lane() == 0) arguments_.forced_shares[draw] = share;
    alive_ = share >= floor;
  }

  MS_DEVICE void flip_if(bool wanted, List<Term> effect) {
    if (alive_ && wanted) {
      const u32 stride = Frame::kInMemory ? crew_.size() : 1;
      for (u32 i = Frame::kInMemory ? crew_.lane() : 0; i < effect.size; i += stride) {
        frame_.flip(effect.records[i].word, effect.records[i].bits);
      }
    }
    crew_.sync();
  }

  /// A power of two within a factor of two of 1/sqrt(weight): scaling by it rounds nothing.
  MS_DEVICE static double inverse_root(double weight) {
    const u32 exponent = static_cast<u32>(bits_of(weight) >> 52);
    return from_bits(u64{1534 - exponent / 2} << 52);
  }

  const ActionArguments& arguments_;
  Crew crew_;
  Amplitudes<Real> amplitudes_;
  Frame frame_;
  CachedDraws draws_;
  BranchWeights weights_{1, 0};
  Branch branch_{1, false};
  u32 row_;
  bool alive_;
};

}  // namespace magicshot::gpu
