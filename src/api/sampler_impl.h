#pragma once

#include <unistd.h>

#include <atomic>
#include <memory>

#include "magicshot/errors.h"
#include "magicshot/sampler.h"
#include "plan/executor.h"

namespace magicshot {

struct Sampler::Impl {
  Impl(Program source, SamplingOptions chosen);

  Program program;
  /// With the device as the executor resolved it, so that later executors get the same one.
  SamplingOptions options;
  std::unique_ptr<Executor> executor;
  /// For the plan with every record; made on first use.
  std::unique_ptr<Executor> replayer;

  /// Held for the length of a call.
  class Turn {
   public:
    explicit Turn(Impl& sampler) : caller_(sampler.caller_) {
      pid_t running = 0;
      if (caller_.compare_exchange_strong(running, getpid())) return;
      throw BusyError(
          running == getpid()
              ? "another call on this sampler is running; wait for it, or give each thread its own "
                "sampler"
              : "this process was forked during a call on this sampler; make a new sampler here");
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() { caller_ = 0; }

   private:
    std::atomic<pid_t>& caller_;
  };

 private:
  /// The process whose call is running, or 0.
  std::atomic<pid_t> caller_ = 0;
};

}  // namespace magicshot
