// Shots with exactly k faults, and the estimate of a rare error rate that is built on them.
//
// A *site* is one application of a noise channel to one group of targets, one noisy measurement, or
// one chain of correlated errors. Sites fire independently, and each that fires is one fault. A
// READOUT_NOISE with two different probabilities is no site, so everything here refuses it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "magicshot/count.h"
#include "magicshot/sampler.h"

namespace magicshot {

/// The probability that each site fires: first those on qubits, then those that flip a
/// measurement, each in circuit order.
std::vector<double> noise_site_probabilities(const Program& program, const Progress& progress = {});

/// The probability of exactly k faults, for each k from 0 to the number of sites.
std::vector<double> fault_count_probabilities(const Program& program,
                                              const Progress& progress = {});

/// A Sampler whose shots have the circuit's distribution, given that exactly k sites fire. A row
/// depends only on the program, k, the seed and the shot index. Making one compiles a second plan.
class FixedFaultSampler {
 public:
  explicit FixedFaultSampler(const Program& program, const SamplingOptions& options = {},
                             const Progress& progress = {});
  FixedFaultSampler(FixedFaultSampler&&) noexcept;
  FixedFaultSampler& operator=(FixedFaultSampler&&) noexcept;
  ~FixedFaultSampler();

  /// As Sampler::sample. A k that cannot occur is an ArgumentError.
  SampleResult sample_k(std::uint64_t shots, std::uint64_t k, const SampleOptions& options = {});
  /// As Sampler::sample_survivors.
  SurvivorResult sample_k_survivors(std::uint64_t shots, std::uint64_t k,
                                    const SampleOptions& options = {});

  [[nodiscard]] const Program& program() const;
  /// The device in use, such as "cpu" or "cuda:0".
  [[nodiscard]] std::string device() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// The estimate depends on the program, the shots, the seed and `exact_strata`.
struct EstimateOptions {
  /// Taken from the system's entropy when not given.
  std::optional<std::uint64_t> seed;
  SamplingOptions sampling;
  /// Of the error rate's interval; between 0 and 1.
  double confidence = 0.95;
  /// The most strata to sum exactly. By default, as many as take about as long as the shots.
  std::optional<std::uint64_t> exact_strata;
  Progress progress;
};

/// The shots with exactly k faults.
struct Stratum {
  std::uint64_t k = 0;
  /// The probability of k faults.
  double weight = 0;
  /// The shots that were sampled; 0 if every set of k faults was summed instead.
  std::uint64_t shots = 0;
  /// Of the stratum's shots, the share that is kept, and that is kept with any observable set.
  double kept_share = 0;
  double error_share = 0;
};

struct ErrorRateEstimate {
  /// Logical errors among the kept shots; empty when no shot was kept. The interval holds the true
  /// rate with at least its confidence, whatever the circuit and however few errors were seen.
  std::optional<RateEstimate> error_rate;
  /// Of all shots.
  double kept_share = 0;
  /// Those that were summed or sampled, in rising order of k.
  std::vector<Stratum> strata;
  /// The probability of the strata that were left out for having too many faults. The interval
  /// allows for all of it to be errors.
  double tail_weight = 0;
  /// The seed that was used.
  std::uint64_t seed = 0;
};

/// The logical error rate under the program's postselection. The strata with the fewest faults are
/// summed exactly, and the shots are shared among the rest by their weights.
ErrorRateEstimate estimate_error_rate(const Program& program, std::uint64_t shots,
                                      const EstimateOptions& options = {});

}  // namespace magicshot
