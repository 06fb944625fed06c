// One thread's stages for a batch of shots: the Sieve, faults, early postselection, the plan's
// actions, later postselection, and the LastStage.
#pragma once

#include "backends/cpu/last_stage.h"
#include "backends/cpu/masked_sampler.h"
#include "backends/cpu/sieve.h"
#include "backends/cpu/walker.h"
#include "plan/executor.h"

namespace magicshot::cpu {

class Worker {
 public:
  /// With no sieve, every shot gets a frame and is walked.
  Worker(const PreparedPlan& prepared, u32 batch_shots, const Sieve* sieve = nullptr);

  /// Runs `count` shots of the range from offset `first` on. `walker` may be null for a plan with
  /// no action but its early postselection.
  void run(const ShotRange& range, u64 first, u64 count, Walker* walker, LastStage& last_stage,
           InterruptPoller& poller);

  /// The shots so far that had frames and passed early postselection.
  [[nodiscard]] u64 shots_walked() const { return shots_walked_; }

 private:
  void start_batch(const ShotRange& range, u64 first, u32 count, InterruptPoller& poller);
  /// Gives these shots, which rise, the initial frame.
  void open_frames(std::span<const u32> shots);
  void discard_if_any(const std::vector<u64>& bits);

  const PreparedPlan& prepared_;
  u32 batch_shots_;
  const Sieve* sieve_;
  /// Whether the initial frame is all zeros.
  bool starts_blank_;
  /// The bits of the early Postselect and of the later ones, as frames; empty if there are
  /// none.
  std::vector<u64> early_bits_;
  std::vector<u64> later_bits_;
  Batch batch_;
  NoiseSampler::Scratch scratch_;
  std::optional<MaskedSampler> masked_;
  u64 shots_walked_ = 0;
};

}  // namespace magicshot::cpu
