#pragma once

#include "api/program_impl.h"

namespace magicshot {

/// The program's plan for faults that the caller chooses. FixedFaultSampler runs it and Explainer
/// follows it, so both take it from here.
inline CompiledPtr with_injected_noise(const Program& program, const Progress& progress) {
  compiler::Request request = program.impl().request();
  request.noise = compiler::NoiseMode::Injected;
  return program.impl().compile_for(request, progress);
}

}  // namespace magicshot
