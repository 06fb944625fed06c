#pragma once

#include <chrono>
#include <cstddef>
#include <utility>

#include "magicshot/progress.h"

namespace magicshot {

/// Calls a Progress no more often than is useful, however often it is asked to.
class Pulse {
 public:
  explicit Pulse(Progress progress) : progress_(std::move(progress)) {}

  /// Reads the clock; for steps of a microsecond or more.
  void beat(double share_done = 0) {
    if (!progress_) return;
    const Clock::time_point now = Clock::now();
    if (now - last_ < kInterval) return;
    last_ = now;
    progress_(share_done);
  }

  /// Reads the clock only now and then; for the steps of a tight loop.
  void tick(std::size_t steps = 1) {
    ticks_ += steps;
    if (ticks_ < kTicksPerBeat) return;
    ticks_ = 0;
    beat();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kInterval{50};
  static constexpr std::size_t kTicksPerBeat = 256;

  Progress progress_;
  Clock::time_point last_ = Clock::now();
  std::size_t ticks_ = 0;
};

}  // namespace magicshot
