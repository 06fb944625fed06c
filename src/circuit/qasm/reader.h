#pragma once

#include <cstdint>
#include <string_view>

#include "magicshot/circuit.h"
#include "magicshot/limits.h"

namespace magicshot::qasm {

/// Reads OpenQASM 2 in any encoding. Expanding its definitions and registers may take `budget`
/// steps, of which a plain gate takes one, and one more for each qubit.
Circuit read(std::string_view bytes, const Progress& progress,
             std::uint64_t budget = limits::kMaxQasmOperations);

}  // namespace magicshot::qasm
