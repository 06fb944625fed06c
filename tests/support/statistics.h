// Statistical checks. Each derives its tolerance from one number: how often it may blame a sampler
// that is right.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <span>
#include <string>

namespace magicshot::testing {

inline constexpr double kFalseAlarm = 1e-9;

/// Whether `count` could be a binomial draw, by Chernoff's bound, which holds for any number of
/// trials and any probability. `standard_error` is that of a probability that was itself measured.
::testing::AssertionResult count_follows(std::uint64_t count, std::uint64_t trials,
                                         double probability, double standard_error = 0);

/// One of a set of outcomes that exclude each other and cover every trial.
struct Cell {
  std::string name;
  std::uint64_t count = 0;
  double probability = 0;
};

/// Whether the counts could be a multinomial draw: each by itself, and all of them together by
/// Pearson's statistic, which finds many small deviations.
::testing::AssertionResult counts_follow(std::span<const Cell> cells);

/// How far the mean of this many independent values in [-1, 1] may stray, by Hoeffding's bound.
double mean_tolerance(std::uint64_t samples);

}  // namespace magicshot::testing
