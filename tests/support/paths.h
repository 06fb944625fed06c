#pragma once

#include <filesystem>

namespace magicshot::testing {

/// The root of the source tree.
std::filesystem::path source_dir();

/// The folder of public benchmark circuits, which is not part of the project and may be absent:
/// $MAGICSHOT_CIRCUITS, or else ../shared/circuits beside the source tree.
std::filesystem::path public_circuits_dir();

}  // namespace magicshot::testing
