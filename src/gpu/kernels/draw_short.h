// The first kernel of a batch when the frame is short. It draws faults and coins, screens, walks
// the decision table and writes rows, so that most shots never leave the registers.
#pragma once

#include "gpu/kernels/lanes.h"
#include "gpu/kernels/noise.h"
#include "gpu/kernels/table_walk.h"
#include "gpu/kernels/totals.h"

namespace magicshot::gpu {

/// Lays the rows of a wave end to end in `stage`. A lane writes the 4-byte words that start in its
/// own row, which has at least 4 bytes, and fills the last from the next lane's row.
template <u32 Words>
MS_DEVICE void stage_wave_rows(const ShortFrame<Words>& frame, ByteSection section, u8* stage) {
  const u32 first = section.first_byte;
  const u32 bytes = section.bytes();
  const u32 next_row = shuffle(frame.bits_from(first), lane_index() + 1);
  const u32 place = lane_index() * bytes;
  const u32 skew = (first - place) % 4;
  MS_UNROLL
  for (u32 i = 0; i < 2 * Words; ++i) {
    if (4 * i + 3 < first || 4 * i >= first + bytes) continue;
    const u32 column = 4 * i + skew - first;
    u32 word =
        static_cast<u32>((u64{frame.half_word(i + 1)} << 32 | frame.half_word(i)) >> skew * 8);
    if (4 * i + 7 > first + bytes && bytes - column < 4) {
      const u32 own_bits = 8 * (bytes - column);
      word = (word & ~(~0U << own_bits)) | next_row << own_bits;
    }
    if (column < bytes) *reinterpret_cast<u32*>(stage + (place + column)) = word;
  }
}

/// Writes one section of the first `rows` lanes' frames to consecutive rows, as whole cache lines.
template <u32 Words>
MS_DEVICE void write_wave_rows(const ShortFrame<Words>& frame, ByteSection section, u8* output,
                               u32 first_row, u32 rows, u8* stage) {
  const u32 bytes = section.bytes();
  if (bytes == 0 || output == nullptr) return;
  output += u64{first_row} * bytes;
  if (bytes < 4) {
    const u32 bits = frame.bits_from(section.first_byte);
    MS_UNROLL
    for (u32 i = 0; i < 3; ++i) {
      if (i < bytes && lane_index() < rows) {
        output[lane_index() * bytes + i] = static_cast<u8>(bits >> 8 * i);
      }
    }
    return;
  }
  stage_wave_rows(frame, section, stage);
  sync_wave();
  if (rows == wave_size() && reinterpret_cast<u64>(output) % sizeof(WordPair) == 0) {
    MS_KEEP_LOOP
    for (u32 i = lane_index(); i < wave_size() * bytes / 16; i += wave_size()) {
      reinterpret_cast<WordPair*>(output)[i] = reinterpret_cast<const WordPair*>(stage)[i];
    }
  } else {
    MS_KEEP_LOOP
    for (u32 i = lane_index(); i < rows * bytes; i += wave_size()) output[i] = stage[i];
  }
  sync_wave();
}

/// `noise(frame, random)` adds a shot's faults and coins. Shared memory has `widest_row` bytes for
/// each thread.
template <u32 Words, typename Noise>
MS_DEVICE void draw_short_with(const DrawArguments& arguments, const FrameShape& shape,
                               Noise noise) {
  using Frame = ShortFrame<Words>;
  const Batch& batch = arguments.batch;
  const u32 observable_mask = static_cast<u32>((u64{1} << shape.observables.bits) - 1);
  u8* stage = shared_memory() + (thread_index() - lane_index()) * arguments.widest_row;
  Tally tally(shape.observables.bits);
  for (u32 first = grid_index() - lane_index(); first < batch.shots; first += grid_size()) {
    // A lane past the end repeats the last shot, and nothing is kept of it.
    const bool present = first + lane_index() < batch.shots;
    const u32 row = least(first + lane_index(), batch.shots - 1);
    const ShotRandom random = batch.random(row);
    Frame frame(shape.initial, shape.words);
    if (arguments.injected && present) frame.flip(Frame(batch.frame(row), shape.words));
    noise(frame, random);

    Fate fate = shape.has_steps ? Fate::Pending : Fate::Kept;
    if (!present || frame.meets(Frame(shape.screened, shape.words))) fate = Fate::Discarded;
    if (fate == Fate::Pending && arguments.table.slots != nullptr) {
      fate = walk_table(arguments.table, shape, random, frame);
    }

    const bool kept = fate == Fate::Kept;
    if (fate == Fate::Pending || (arguments.leave_frames && present)) {
      if (fate != Fate::Discarded) frame.store(batch.frame(row));
      batch.kept[row] = fate != Fate::Discarded ? 1 : 0;
    }
    if (shape.has_steps) {
      append_together(fate == Fate::Pending, row, batch.pending, batch.num_pending);
    }
    const u32 ones = kept ? frame.bits_from(shape.observables.first_byte) & observable_mask : 0;
    tally.add(kept, ones, ones != 0);
    if (arguments.widest_row != 0) {
      const u32 rows = least(wave_size(), batch.shots - first);
      write_wave_rows(frame, shape.detectors, arguments.rows.detectors, first, rows, stage);
      write_wave_rows(frame, shape.observables, arguments.rows.observables, first, rows, stage);
      write_wave_rows(frame, shape.measurements, arguments.rows.measurements, first, rows, stage);
    }
  }
  tally.add_to(arguments.totals);
}

template <u32 Words>
MS_DEVICE void draw_short_shots(const DrawArguments& arguments) {
  draw_short_with<Words>(arguments, arguments.shape,
                         [&](ShortFrame<Words>& frame, const ShotRandom& random)
                             MS_INLINED { add_noise(frame, arguments.noise, random); });
}

}  // namespace magicshot::gpu
