// Results as the tuples that magicshot/results.py takes.
#pragma once

#include "binding.h"
#include "magicshot/sampler.h"

namespace magicshot::python {

/// (measurements, detectors, observables, exp_vals)
inline nb::tuple rows_tuple(const Rows& rows) {
  return nb::make_tuple(to_array(rows.measurements), to_array(rows.detectors),
                        to_array(rows.observables), to_array(rows.exp_vals));
}

/// (total_shots, passed_shots, logical_errors, observable_ones)
inline nb::tuple totals_tuple(const Totals& totals) {
  return nb::make_tuple(totals.total_shots, totals.passed_shots, totals.logical_errors,
                        to_array(totals.observable_ones));
}

/// (rows, seed)
inline nb::tuple sample_tuple(const SampleResult& result) {
  return nb::make_tuple(rows_tuple(result), result.seed);
}

/// (rows, seed, totals, shot_indices, failing_shots)
inline nb::tuple survivor_tuple(SurvivorResult result) {
  return nb::make_tuple(rows_tuple(result), result.seed, totals_tuple(result),
                        to_array(result.shot_indices), to_array(std::move(result.failing_shots)));
}

}  // namespace magicshot::python
