#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

#include "base/parallel.h"
#include "base/pulse.h"

namespace magicshot::counting {

/// The threads of one run, and its Progress.
class Crew {
 public:
  using Task = std::function<void(std::size_t index, unsigned worker)>;

  Crew(unsigned threads, const Progress& progress)
      : threads_(threads),
        pulse_(progress ? Progress([this, progress](double) { progress(share_done_); }) : nullptr) {
  }
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  [[nodiscard]] unsigned threads() const { return threads_; }
  /// Only for the thread that made the crew.
  [[nodiscard]] Pulse& pulse() { return pulse_; }
  void advance(double share) { share_done_ = std::min(1.0, share_done_ + share); }

  /// Runs the tasks on as many threads as repay their start, given about how long one would take.
  void run(std::size_t tasks, double nanoseconds, const Task& task) {
    constexpr double kLeastNanosecondsEach = 100'000;
    const double worthwhile = std::clamp<double>(nanoseconds / kLeastNanosecondsEach, 1, threads_);
    parallel_for(
        tasks, static_cast<unsigned>(worthwhile),
        [&](std::size_t index, unsigned worker) {
          if (worker == 0) pulse_.beat();
          task(index, worker);
        },
        [&] { pulse_.beat(); });
  }

 private:
  unsigned threads_;
  double share_done_ = 0;
  Pulse pulse_;
};

}  // namespace magicshot::counting
