// One shot with every record given.
#pragma once

#include <span>

#include "api/program_impl.h"
#include "magicshot/sampler.h"
#include "plan/executor.h"

namespace magicshot {

/// Throws ArgumentError, naming the call, if the program has noise.
void require_no_noise(const Program& program, std::string_view call);

/// `executor` runs the plan of program.impl().with_every_record().
ReplayResult replay_on(Executor& executor, const Program& program, std::span<const u8> records,
                       const Progress& progress);

}  // namespace magicshot
