#include "magicshot/parity.h"

#include <array>

namespace magicshot {

std::string_view name_of(ParityStatus status) {
  return std::array{"passed", "failed", "skipped"}.at(static_cast<std::size_t>(status));
}

ParityReport audit_parity(const ParityOptions& options) {
  ParityReport report;
  report.library_version = MAGICSHOT_VERSION;
  report.seed = options.seed;
  report.device.id = options.device;
  report.status = options.require_device ? ParityStatus::Failed : ParityStatus::Skipped;
  report.reason = "this build has no GPU executor to audit";
  return report;
}

}  // namespace magicshot
