#include "support/paths.h"

#include <cstdlib>

namespace magicshot::testing {

std::filesystem::path source_dir() {
  return MAGICSHOT_SOURCE_DIR;
}

std::filesystem::path public_circuits_dir() {
  const char* chosen = std::getenv("MAGICSHOT_CIRCUITS");
  return chosen != nullptr ? chosen : source_dir().parent_path() / "shared" / "circuits";
}

}  // namespace magicshot::testing
