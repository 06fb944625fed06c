#pragma once

#include <nanobind/stl/string.h>

#include "binding.h"
#include "magicshot/sampler.h"

namespace magicshot::python {

/// From the tuple that magicshot.sampler.sampling_settings() makes.
inline SamplingOptions sampling_options(const nb::tuple& settings) {
  SamplingOptions options;
  options.device = nb::cast<std::string>(settings[0]);
  options.precision = nb::cast<Precision>(settings[1]);
  options.tier = nb::cast<ExecutionTier>(settings[2]);
  options.max_batch_shots = nb::cast<std::optional<std::uint64_t>>(settings[3]);
  options.threads = nb::cast<std::optional<unsigned>>(settings[4]);
  options.kernels = nb::cast<KernelChoice>(settings[5]);
  return options;
}

/// SampleOptions from the tuple that magicshot.sampler.call_settings() makes, which must outlive
/// them.
class CallSettings {
 public:
  explicit CallSettings(const nb::tuple& settings) {
    options.seed = nb::cast<std::uint64_t>(settings[0]);
    options.first_shot = nb::cast<std::uint64_t>(settings[1]);
    if (!settings[2].is_none()) options.outputs = nb::cast<Outputs>(settings[2]);
    options.bit_packed = nb::cast<bool>(settings[3]);
    options.block_size = nb::cast<unsigned>(settings[4]);
    if (!settings[5].is_none()) {
      sweep_bits_ = nb::cast<InputBytes>(settings[5]);
      options.sweep_bits = span_of(sweep_bits_);
    }
    options.progress = interruptible(nb::handle(settings[6]));
  }

  SampleOptions options;

 private:
  InputBytes sweep_bits_;
};

}  // namespace magicshot::python
