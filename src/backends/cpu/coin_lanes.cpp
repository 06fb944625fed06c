#include "backends/cpu/coin_lanes.h"

#include "backends/cpu/random_lanes.h"
#include "base/vectors.h"

namespace magicshot::MAGICSHOT_ISA {
namespace {

constexpr u32 kCoinVectors = cpu::kRandomStep / kLanes;

// A few shots take all the folds, so that their frames stay in the cache.
void fold_coins(const cpu::CoinJob& job) {
  const Fold* const end = job.folds + job.num_folds;
  for (u32 first = 0; first < job.count; first += cpu::kRandomStep) {
    const u32 count = job.count - first < cpu::kRandomStep ? job.count - first : cpu::kRandomStep;
    u64* frames[cpu::kRandomStep];
    for (u32 i = 0; i < count; ++i) frames[i] = job.frames + job.shots[first + i] * job.words;
    for (const Fold* fold = job.folds; fold != end;) {
      const u32 source = fold->source;
      const u32 target = fold->target;
      Words coins[kCoinVectors];
      __builtin_memcpy(coins, job.coins[source % 2] + first, sizeof coins);
      Words sums[kCoinVectors] = {};
      for (; fold != end && fold->source == source && fold->target == target; ++fold) {
#pragma GCC unroll 8
        for (u32 v = 0; v < kCoinVectors; ++v) sums[v] ^= fold->of(coins[v]);
      }
      u64 flips[cpu::kRandomStep];
      __builtin_memcpy(flips, sums, sizeof flips);
#pragma GCC unroll 4
      for (u32 i = 0; i < count; ++i) frames[i][target] ^= flips[i];
    }
  }
}

}  // namespace

const cpu::CoinLanes kCoinLanes = fold_coins;

}  // namespace magicshot::MAGICSHOT_ISA
