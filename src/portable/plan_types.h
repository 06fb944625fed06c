// The plain structs of a plan that the host and the device both read.
#pragma once

#include "portable/prelude.h"

namespace magicshot {

/// The elements from `begin` up to `end` of one of the plan's lists.
struct Range {
  u32 begin = 0;
  u32 end = 0;

  [[nodiscard]] MS_PORTABLE u32 size() const { return end - begin; }
};

/// Some bits of one word of a shot's frame.
struct WordMask {
  u32 word = 0;
  u64 bits = 0;
};

/// That some bits of one word of a frame have given values.
struct WordTest {
  u32 word = 0;
  u64 bits = 0;
  u64 ones = 0;

  [[nodiscard]] MS_PORTABLE bool holds(u64 value) const { return (value & bits) == ones; }
};

/// XORs bits of a source word into a word of the frame: up to 64 classical CNOTs at once.
struct Fold {
  u32 source = 0;
  u32 target = 0;
  u32 shift = 0;
  /// Copy bit `shift` of the source to every place, rather than rotate the word left by `shift`.
  bool broadcast = false;
  u64 mask = 0;

  /// What the target is XORed with, for a u64 or a vector of them.
  template <typename Word>
  [[nodiscard]] MS_PORTABLE Word of(Word word) const {
    static_assert(sizeof(Word) >= sizeof(u64));
    return mask & (broadcast ? 0 - (word >> shift & 1U) : word << shift | word >> (-shift & 63U));
  }
};

/// The Hermitian operator i^phase · X^x · Z^z on the index bits of the amplitudes: it takes |j> to
/// i^phase · (-1)^popcount(z & j) · |j ^ x>.
struct PauliMask {
  u64 x = 0;
  u64 z = 0;
  u32 phase = 0;
};

/// The operator cos - i·sin·P.
struct PauliRotation {
  PauliMask pauli;
  double cos;
  double sin;
};

/// In the place of a frame bit's index: a bit that is always 0.
inline constexpr u32 kNoBit = ~0U;

}  // namespace magicshot
