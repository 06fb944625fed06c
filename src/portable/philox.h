// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011): 128 random bits for each key and counter.
#pragma once

#include "portable/prelude.h"

namespace magicshot {

inline constexpr u32 kPhiloxMultiplier0 = 0xD2511F53U;
inline constexpr u32 kPhiloxMultiplier1 = 0xCD9E8D57U;
inline constexpr u32 kPhiloxKeyStep0 = 0x9E3779B9U;
inline constexpr u32 kPhiloxKeyStep1 = 0xBB67AE85U;
inline constexpr int kPhiloxRounds = 10;

struct PhiloxBlock {
  u32 w0, w1, w2, w3;

  /// Word 0 to 3, chosen without indexing so that a GPU keeps the block in registers.
  [[nodiscard]] MS_PORTABLE u32 word(u32 i) const {
    const u32 even = (i & 2U) != 0 ? w2 : w0;
    const u32 odd = (i & 2U) != 0 ? w3 : w1;
    return (i & 1U) != 0 ? odd : even;
  }
  [[nodiscard]] MS_PORTABLE u64 low() const { return u64{w1} << 32 | w0; }
  [[nodiscard]] MS_PORTABLE u64 high() const { return u64{w3} << 32 | w2; }
};

MS_PORTABLE PhiloxBlock philox(u64 key, PhiloxBlock counter) {
  u32 key0 = static_cast<u32>(key);
  u32 key1 = static_cast<u32>(key >> 32);
  for (int round = 0; round < kPhiloxRounds; ++round) {
    const u64 product0 = u64{kPhiloxMultiplier0} * counter.w0;
    const u64 product1 = u64{kPhiloxMultiplier1} * counter.w2;
    counter = {static_cast<u32>(product1 >> 32) ^ counter.w1 ^ key0, static_cast<u32>(product1),
               static_cast<u32>(product0 >> 32) ^ counter.w3 ^ key1, static_cast<u32>(product0)};
    key0 += kPhiloxKeyStep0;
    key1 += kPhiloxKeyStep1;
  }
  return counter;
}

}  // namespace magicshot
