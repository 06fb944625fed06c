#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "binding.h"
#include "magicshot/explain.h"
#include "magicshot/fixed_faults.h"
#include "results.h"
#include "settings.h"

namespace magicshot::python {
namespace {

template <auto kProbabilities>
nb::object probabilities(const Program& program) {
  const Progress progress = interruptible();
  return to_array(without_lock([&] { return kProbabilities(program, progress); }));
}

void construct(FixedFaultSampler* place, const Program& program, const nb::tuple& settings) {
  const SamplingOptions options = sampling_options(settings);
  const Progress progress = interruptible();
  without_lock([&] { new (place) FixedFaultSampler(program, options, progress); });
}

nb::tuple sample_k(FixedFaultSampler& sampler, std::uint64_t shots, std::uint64_t k,
                   const nb::tuple& settings) {
  const CallSettings call(settings);
  return sample_tuple(without_lock([&] { return sampler.sample_k(shots, k, call.options); }));
}

nb::tuple sample_k_survivors(FixedFaultSampler& sampler, std::uint64_t shots, std::uint64_t k,
                             const nb::tuple& settings, bool keep_records, bool keep_failures) {
  CallSettings call(settings);
  call.options.keep_records = keep_records;
  call.options.keep_failures = keep_failures;
  return survivor_tuple(
      without_lock([&] { return sampler.sample_k_survivors(shots, k, call.options); }));
}

/// (None or (value, low, high), kept_share, strata, tail_weight)
nb::tuple estimate(const Program& program, std::uint64_t shots, std::uint64_t seed,
                   const nb::tuple& settings, double confidence,
                   std::optional<std::uint64_t> exact_strata, const Callback& callback) {
  const EstimateOptions options{seed, sampling_options(settings), confidence, exact_strata,
                                interruptible(callback)};
  const ErrorRateEstimate found =
      without_lock([&] { return estimate_error_rate(program, shots, options); });
  nb::list strata;
  for (const Stratum& each : found.strata) {
    strata.append(
        nb::make_tuple(each.k, each.weight, each.shots, each.kept_share, each.error_share));
  }
  nb::object rate = nb::none();
  if (const auto& known = found.error_rate)
    rate = nb::make_tuple(known->value, known->low, known->high);
  return nb::make_tuple(rate, found.kept_share, strata, found.tail_weight);
}

template <typename T>
nb::tuple tuple_of(const std::vector<T>& values) {
  return nb::tuple(nb::cast(values));
}

nb::tuple fault_tuple(const Fault& fault) {
  return nb::make_tuple(fault.line, tuple_of(fault.loop_turns), fault.gate, fault.pauli,
                        fault.measurement, fault.probability);
}

/// (faults, the other fields), where a fault is (its fields as a Fault, its effect, same_effect).
nb::tuple explain(const Explainer& explainer, std::uint64_t seed, std::uint64_t shot,
                  std::optional<std::uint64_t> k, const InputBytes& sweep_bits,
                  std::uint64_t max_same_effect, const Callback& callback) {
  const ExplainOptions options{k, span_of(sweep_bits), max_same_effect, interruptible(callback)};
  const Explanation found = without_lock([&] { return explainer.explain(seed, shot, options); });
  nb::list faults;
  for (const FiredFault& fault : found.faults) {
    nb::list same_effect;
    for (const Fault& other : fault.same_effect) same_effect.append(fault_tuple(other));
    const nb::tuple effect =
        nb::make_tuple(tuple_of(fault.measurements), tuple_of(fault.detectors),
                       tuple_of(fault.observables), fault.changes_odds, fault.num_same_effect);
    faults.append(nb::make_tuple(fault_tuple(fault), effect, same_effect));
  }
  return nb::make_tuple(
      faults,
      nb::make_tuple(tuple_of(found.detectors), tuple_of(found.observables),
                     tuple_of(found.discarded_by), tuple_of(found.fault_determined_detectors),
                     tuple_of(found.fault_determined_observables)));
}

void bind(nb::module_& module) {
  module.def("noise_site_probabilities", probabilities<noise_site_probabilities>);
  module.def("fault_count_probabilities", probabilities<fault_count_probabilities>);
  module.def("estimate_error_rate", estimate);
  nb::class_<FixedFaultSampler>(module, "FixedFaultSampler")
      .def("__init__", construct)
      .def("sample_k", sample_k)
      .def("sample_k_survivors", sample_k_survivors)
      .def_prop_ro("device", &FixedFaultSampler::device);
  nb::class_<Explainer>(module, "Explainer")
      .def(nb::init<const Program&>())
      .def("explain", explain);
}

const Binding kBinding(bind);

}  // namespace
}  // namespace magicshot::python
