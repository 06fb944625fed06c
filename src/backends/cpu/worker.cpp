#include "backends/cpu/worker.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "base/bits.h"

namespace magicshot::cpu {

Worker::Worker(const PreparedPlan& prepared, u32 batch_shots, const Sieve* sieve)
    : prepared_(prepared),
      batch_shots_(batch_shots),
      sieve_(sieve),
      starts_blank_(std::ranges::all_of(prepared.plan.initial_frame, std::logical_not{})) {
  const Plan& plan = prepared.plan;
  batch_.words = plan.layout.words;
  if (plan.masked) masked_.emplace(*plan.masked, batch_.words);
  for (const Action& action : plan.actions) {
    if (const auto* postselect = std::get_if<Postselect>(&action)) {
      std::vector<u64>& bits = postselect == plan.early_postselection() ? early_bits_ : later_bits_;
      bits.resize(batch_.words);
      plan.apply(postselect->bits, bits.data());
    }
  }
}

void Worker::run(const ShotRange& range, u64 first, u64 count, Walker* walker,
                 LastStage& last_stage, InterruptPoller& poller) {
  const bool heavy = batch_shots_ > kChunkShots || batch_.words > kShortFrameWords;
  constexpr u64 kMostLoggedFaults = u64{1} << 24;
  const u64 most = range.screening == nullptr
                       ? batch_shots_
                       : std::clamp<u64>(kMostLoggedFaults / range.screening->tables->max_faults, 1,
                                         batch_shots_);
  for (u64 done = 0; done < count; done += most) {
    start_batch(range, first + done, static_cast<u32>(std::min(most, count - done)), poller);
    discard_if_any(early_bits_);
    shots_walked_ += batch_.num_live;
    if (walker != nullptr) walker->walk(batch_);
    discard_if_any(later_bits_);
    last_stage.consume(batch_);
    if (heavy) poller.poll();
  }
}

void Worker::start_batch(const ShotRange& range, u64 first, u32 count, InterruptPoller& poller) {
  const Plan& plan = prepared_.plan;
  batch_.seed = range.seed;
  batch_.first_shot = range.first_shot + first;
  if (batch_.live.size() < count + kRandomStep) {
    batch_.make_room(count);
    batch_.exp_vals.resize(std::size_t{count} * plan.num_exp_vals);
    batch_.live.resize(count + kRandomStep);
    batch_.fault_free.resize(words_for(count));
  }
  batch_.shots = count;
  batch_.num_live = batch_.num_fault_free = 0;
  batch_.fault_log.reset(count,
                         range.screening == nullptr ? 0 : range.screening->tables->max_faults);

  for (u32 chunk = 0; chunk < count; chunk += kChunkShots) {
    std::span<u32> shots(&batch_.live[batch_.num_live], std::min(kChunkShots, count - chunk));
    if (sieve_ != nullptr && sieve_->worthwhile() && range.injected_frames == nullptr) {
      shots = sieve_->sift(batch_, chunk, shots, scratch_, poller);
    } else {
      std::iota(shots.begin(), shots.end(), chunk);
    }
    open_frames(shots);
    if (range.injected_frames != nullptr) {
      xor_words(batch_.frame(chunk), range.injected_frames + (first + chunk) * batch_.words,
                shots.size() * batch_.words);
    }
    batch_.num_live += prepared_.noise.draw(batch_, chunk, shots, scratch_, poller).size();
  }
  if (masked_) masked_->draw(batch_, poller);
}

void Worker::open_frames(std::span<const u32> shots) {
  if (starts_blank_ && !shots.empty() && shots.back() - shots.front() == shots.size() - 1) {
    std::fill_n(batch_.frame(shots.front()), shots.size() * batch_.words, 0);
    return;
  }
  const u64* const initial = prepared_.plan.initial_frame.data();
  with_frame_words(batch_.words, [&, frames = batch_.frames.data()](auto words) {
    // A local copy of a short frame stays in registers.
    u64 copy[kShortFrameWords] = {};
    std::copy_n(initial, std::min<u32>(words, kShortFrameWords), copy);
    const u64* const source = words <= kShortFrameWords ? copy : initial;
#pragma GCC unroll 2
    for (const std::size_t shot : shots)
      __builtin_memcpy(frames + shot * words, source, words * sizeof(u64));
  });
}

void Worker::discard_if_any(const std::vector<u64>& bits) {
  if (bits.empty()) return;
  with_frame_words(
      batch_.words, [&, frames = batch_.frames.data(), live = batch_.live.data()](auto words) {
        u32 kept = 0;
        for (const u32 shot : std::span(live, batch_.num_live)) {
          live[kept] = shot;
          kept += frames_overlap(frames + std::size_t{shot} * words, bits.data(), words) ? 0 : 1;
        }
        batch_.num_live = kept;
      });
}

}  // namespace magicshot::cpu
