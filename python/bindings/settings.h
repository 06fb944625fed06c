#pragma once

#include "binding.h"
#include "magicshot/sampler.h"

namespace magicshot::python {

/// SampleOptions from the tuple that magicshot.sampler.call_settings() makes, which must outlive
/// them.
class CallSettings {
 public:
  explicit CallSettings(const nb::tuple& settings) {
    if (!settings[0].is_none()) options.seed = nb::cast<std::uint64_t>(settings[0]);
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
