#include "support/statistics.h"

#include <algorithm>
#include <cmath>

namespace magicshot::testing {
namespace {

/// Pearson's statistic is close to chi-squared once every cell expects this many.
constexpr double kLeastExpected = 50;

/// A term of the relative entropy of counts: observed·ln(observed / expected).
long double entropy_term(long double observed, long double expected) {
  return observed == 0 ? 0 : observed * std::log1p((observed - expected) / expected);
}

::testing::AssertionResult binomial_check(std::uint64_t count, std::uint64_t trials,
                                          double probability, double standard_error,
                                          double false_alarm) {
  // A tail of a binomial is at most exp(-entropy), and one of a Gaussian exp(-z²/2).
  const double limit = std::log(2 / false_alarm);
  probability = std::min(probability, 1.0);  // A sum may have been rounded up.
  const long double n = trials;
  const long double k = count;
  const double slack = std::sqrt(2 * limit) * standard_error;
  const long double mean = std::clamp(k, n * (probability - slack), n * (probability + slack));
  if (count <= trials && entropy_term(k, mean) + entropy_term(n - k, n - mean) <= limit) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << count << " of " << trials << ", where "
                                       << static_cast<double>(n * probability) << " are expected";
}

}  // namespace

::testing::AssertionResult count_follows(std::uint64_t count, std::uint64_t trials,
                                         double probability, double standard_error) {
  return binomial_check(count, trials, probability, standard_error, kFalseAlarm);
}

::testing::AssertionResult counts_follow(std::span<const Cell> cells) {
  std::uint64_t trials = 0;
  for (const Cell& cell : cells) trials += cell.count;

  const double false_alarm = kFalseAlarm / static_cast<double>(cells.size() + 1);
  double pearson = 0;
  double freedom = 0;
  double pooled_count = 0;
  double pooled_mean = 0;
  for (const Cell& cell : cells) {
    auto result = binomial_check(cell.count, trials, cell.probability, 0, false_alarm);
    if (!result) return result << " for " << cell.name;
    pooled_count += static_cast<double>(cell.count);
    pooled_mean += cell.probability * static_cast<double>(trials);
    if (pooled_mean < kLeastExpected) continue;
    pearson += (pooled_count - pooled_mean) * (pooled_count - pooled_mean) / pooled_mean;
    ++freedom;
    pooled_count = pooled_mean = 0;
  }
  // Laurent and Massart's bound on the tail of a chi-squared distribution.
  const double x = -std::log(false_alarm);
  const double limit = freedom + 2 * std::sqrt(freedom * x) + 2 * x;
  if (pearson <= limit) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure()
         << "Pearson's statistic is " << pearson << " on " << freedom << " cells, above " << limit;
}

double mean_tolerance(std::uint64_t samples) {
  return std::sqrt(2 * std::log(2 / kFalseAlarm) / static_cast<double>(samples));
}

}  // namespace magicshot::testing
