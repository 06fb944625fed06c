// One call on an executor: checks its options, feeds it in pieces where it must, and gathers rows.
#pragma once

#include <functional>

#include "api/program_impl.h"
#include "magicshot/sampler.h"
#include "plan/executor.h"
#include "portable/draws.h"

namespace magicshot {

/// XORs into the frames of `count` consecutive shots, the first of which has this shot index.
using FrameSource = std::function<void(const ShotRandom& first, u64 count, u64* frames)>;

class Run {
 public:
  /// `executor` runs the plan of `compiled`, which has the program's outputs and postselection.
  Run(const Program& program, const compiler::Compiled& compiled, Executor& executor, u64 shots,
      const SampleOptions& options, FrameSource extra_frames = {});

  /// Totals, with rows if `keep_rows`, and what else the options ask for.
  SurvivorResult gather(bool keep_rows, bool keep_indices);
  Totals write(const RowBuffers& rows);

 private:
  void check_outputs(const Outputs& wanted) const;
  /// The most shots that one piece may have, when each takes this much memory besides its frame.
  [[nodiscard]] u64 piece_shots(std::size_t row_bytes) const;
  Totals run_piece(u64 first, u64 count, const RowBuffers& rows);
  [[nodiscard]] Totals no_shots() const;

  const Program& program_;
  const compiler::Compiled& compiled_;
  Executor& executor_;
  u64 shots_;
  const SampleOptions& options_;
  FrameSource extra_frames_;
  u64 seed_;
  bool injects_;
  std::vector<u64> frames_;
};

/// The executor that the options name, after checking them.
std::unique_ptr<Executor> make_executor(const CompiledPtr& compiled,
                                        const SamplingOptions& options);

/// Throws ArgumentError, naming `survivors_call`, if the program has postselection.
void require_no_postselection(const Program& program, std::string_view survivors_call);

}  // namespace magicshot
