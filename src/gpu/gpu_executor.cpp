#include "gpu/gpu_executor.h"

#include "magicshot/errors.h"

namespace magicshot::gpu {

std::unique_ptr<Executor> make_executor(std::shared_ptr<const Plan> /*plan*/,
                                        const SamplingOptions& options,
                                        DecisionTableSource /*decision_table*/) {
  throw DeviceError("device '" + options.device + "' cannot be used: no GPU executor is built");
}

ExecutionTier select_tier(const Plan& /*plan*/, Precision /*precision*/,
                          const std::string& device) {
  throw DeviceError("device '" + device + "' cannot be used: no GPU executor is built");
}

}  // namespace magicshot::gpu
