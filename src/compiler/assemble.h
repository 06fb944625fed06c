// The last pass: lays out the frame, packs effects into words, and places each Check and Unfold.
#pragma once

#include "base/pulse.h"
#include "compiler/compiler.h"
#include "compiler/draft.h"

namespace magicshot::compiler {

/// Fills the plan, the sources and the measurement links.
void assemble(Draft draft, const Request& request, Compiled& compiled, Pulse& pulse);

}  // namespace magicshot::compiler
