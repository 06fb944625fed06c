#include "magicshot/sampler.h"

#include <nanobind/stl/string.h>

#include <string>

#include "binding.h"
#include "magicshot/errors.h"
#include "results.h"
#include "settings.h"

namespace magicshot::python {
namespace {

/// The memory of a caller's array, on the host or on a device, for `shots` rows of `columns`
/// elements. An output that `arrays` does not name has none.
template <typename T>
T* memory_of(const nb::dict& arrays, const char* name, std::uint64_t shots, std::uint64_t columns) {
  if (!arrays.contains(name)) return nullptr;
  nb::ndarray<T, nb::ndim<2>, nb::c_contig> array;
  if (!nb::try_cast(arrays[name], array, /*convert=*/false) || array.shape(0) < shots ||
      array.shape(1) != columns) {
    const std::string type = sizeof(T) == 1 ? "uint8" : "float64";
    throw ArgumentError("out['" + std::string(name) + "'] must be a writable, C-contiguous " +
                        type + " array with " + std::to_string(columns) + " columns and at least " +
                        std::to_string(shots) + " rows; Sampler.allocate() makes such arrays");
  }
  return array.data();
}

nb::tuple sample_into(Sampler& sampler, std::uint64_t shots, const nb::tuple& settings,
                      const nb::dict& arrays, bool on_device) {
  const CallSettings call(settings);
  const Program& program = sampler.program();
  const auto bits = [&](const char* name, std::uint64_t count) {
    return memory_of<std::uint8_t>(arrays, name, shots,
                                   call.options.bit_packed ? (count + 7) / 8 : count);
  };
  RowBuffers rows;
  rows.measurements = bits("measurements", program.num_measurements());
  rows.detectors = bits("detectors", program.num_detectors());
  rows.observables = bits("observables", program.num_observables());
  rows.exp_vals = memory_of<double>(arrays, "exp_vals", shots, program.num_exp_vals());
  rows.bit_packed = call.options.bit_packed;
  rows.on_device = on_device;
  return totals_tuple(without_lock([&] { return sampler.sample_into(shots, rows, call.options); }));
}

nb::tuple sample(Sampler& sampler, std::uint64_t shots, const nb::tuple& settings) {
  const CallSettings call(settings);
  return sample_tuple(without_lock([&] { return sampler.sample(shots, call.options); }));
}

nb::tuple sample_survivors(Sampler& sampler, std::uint64_t shots, const nb::tuple& settings,
                           bool keep_records, bool keep_failures) {
  CallSettings call(settings);
  call.options.keep_records = keep_records;
  call.options.keep_failures = keep_failures;
  return survivor_tuple(
      without_lock([&] { return sampler.sample_survivors(shots, call.options); }));
}

nb::tuple replay(Sampler& sampler, const InputBytes& records) {
  const Progress progress = interruptible();
  const ReplayResult result =
      without_lock([&] { return sampler.replay_shot(span_of(records), progress); });
  return nb::make_tuple(result.reachable, result.survived, result.log_probability,
                        rows_tuple(result.outputs));
}

void bind_options(nb::module_& module) {
  nb::enum_<Precision>(module, "Precision")
      .value("fp64", Precision::Fp64)
      .value("fp32", Precision::Fp32);
  nb::enum_<ExecutionTier>(module, "Tier")
      .value("auto", ExecutionTier::Auto)
      .value("thread_per_shot", ExecutionTier::ThreadPerShot)
      .value("block_shared", ExecutionTier::BlockShared)
      .value("block_global", ExecutionTier::BlockGlobal);
  nb::enum_<KernelChoice>(module, "Kernels")
      .value("auto", KernelChoice::Auto)
      .value("general", KernelChoice::General)
      .value("generated", KernelChoice::Generated);
}

void construct(Sampler* place, const Program& program, const nb::tuple& settings) {
  const SamplingOptions options = sampling_options(settings);
  without_lock([&] { new (place) Sampler(program, options); });
}

void bind(nb::module_& module) {
  bind_options(module);
  nb::class_<Sampler>(module, "Sampler")
      .def("__init__", construct)
      .def("sample", sample)
      .def("sample_survivors", sample_survivors)
      .def("sample_into", sample_into)
      .def("replay_shot", replay)
      .def_prop_ro("device", &Sampler::device)
      .def_prop_ro("precision", &Sampler::precision)
      .def_prop_ro("tier", &Sampler::execution_tier)
      .def_prop_ro("max_batch_shots", &Sampler::max_batch_shots)
      .def_prop_ro("allocated_device_bytes", &Sampler::allocated_device_bytes);
  module.def("selected_tier", selected_tier, nb::call_guard<nb::gil_scoped_release>());
}

const Binding kBinding(bind);

}  // namespace
}  // namespace magicshot::python
