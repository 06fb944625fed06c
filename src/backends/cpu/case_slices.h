// Runs cases on *slices*, each one frame bit of many shots, and finds the shots that no case can
// change. It is built for each instruction set.
#pragma once

#include "base/isa.h"
#include "portable/lookups.h"

namespace magicshot::cpu {

/// The shots in a slice.
inline constexpr u32 kCaseSliceShots = 256;

/// A word of the frame that the cases test, flip, or both.
struct SlicedWord {
  u32 word;
  bool tested;
  bool flipped;
};

struct CaseSliceJob {
  const FrameCase* cases;
  u32 num_cases;
  const WordTest* tests;
  const WordMask* masks;
  const SlicedWord* sliced_words;
  u32 num_sliced_words;
  u64* frames;
  u32 words;
  /// At most kCaseSliceShots.
  const u32* shots;
  u32 count;
  /// Room for kCaseSliceShots frames, aligned for vectors.
  u64* slices;
};

/// A shot is *busy* if some word of its frame has both a bit of a key and a trigger.
struct BusyTest {
  /// Each list of masks is followed by this many zeros, and as many words may be read past a frame.
  static constexpr u32 kSpareWords = 8;

  const u64* key_bits;
  const u64* triggers;
  u32 tested_words;
  /// From the first tested word of the first frame on.
  const u64* frames;
  u32 words;
};

struct CaseKernels {
  void (*run)(const CaseSliceJob& job);
  /// Bit i is for shots[i], of at most 64.
  u64 (*find_busy)(const BusyTest& test, const u32* shots, u32 count);
};

}  // namespace magicshot::cpu

namespace magicshot {

MS_DECLARE_FOR_EACH_ISA(extern const cpu::CaseKernels kCaseKernels)

inline const cpu::CaseKernels& case_kernels(Isa isa = active_isa()) {
  return MS_FOR_ISA(isa, kCaseKernels);
}

}  // namespace magicshot
