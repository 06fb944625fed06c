#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "magicshot/count.h"
#include "magicshot/errors.h"

namespace magicshot {
namespace {

constexpr std::uint64_t kHuge = std::uint64_t{1} << 63;

TEST(EstimateRate, AgreesWithSciPy) {
  struct Case {
    std::uint64_t hits;
    std::uint64_t trials;
    double confidence;
    double low;
    double high;
  };
  // Quantiles of scipy.stats.beta, and of scipy.stats.gamma for the huge counts.
  const std::vector<Case> cases = {
      {1, 2, 0.95, 1.257911709343e-02, 9.874208829066e-01},
      {3, 10, 0.95, 6.673951117773e-02, 6.524528500600e-01},
      {9, 10, 0.9, 6.058366975635e-01, 9.948838031082e-01},
      {50, 1000, 0.99, 3.392666271022e-02, 7.050437520146e-02},
      {479, 143955584000, 0.95, 3.036068113210e-09, 3.639176821767e-09},
      {4000, 1000000, 0.95, 3.877227610317e-03, 4.125658904200e-03},
      {4001, 1000000, 0.95, 3.878212206332e-03, 4.126674300457e-03},
      {4001, 9000, 0.999999, 4.189960882947e-01, 4.703161414517e-01},
      {4001, 1000000, 0.01, 3.999874230829e-03, 4.002456647278e-03},
      {10000000, 100000000, 0.95, 9.994120765904e-02, 1.000588154980e-01},
      {5, kHuge, 0.95, 1.760187471167e-19, 1.265083098968e-18},
      {100000, kHuge, 0.95, 1.077492616221e-14, 1.090943142461e-14},
  };
  for (const Case& known : cases) {
    const RateEstimate rate = estimate_rate(known.hits, known.trials, known.confidence).value();
    EXPECT_EQ(rate.value, static_cast<double>(known.hits) / static_cast<double>(known.trials));
    EXPECT_EQ(rate.confidence, known.confidence);
    EXPECT_NEAR(rate.low / known.low, 1, 1e-8) << known.hits << " of " << known.trials;
    EXPECT_NEAR(rate.high / known.high, 1, 1e-8) << known.hits << " of " << known.trials;
  }
}

TEST(EstimateRate, NoHitsAndNoMissesHaveClosedForms) {
  for (const std::uint64_t trials : {std::uint64_t{1}, std::uint64_t{1000}, kHuge}) {
    const double bound = -std::expm1(std::log(0.025) / static_cast<double>(trials));
    const RateEstimate none = estimate_rate(0, trials).value();
    EXPECT_EQ(none.value, 0);
    EXPECT_EQ(none.low, 0);
    EXPECT_NEAR(none.high / bound, 1, 1e-12);
    const RateEstimate all = estimate_rate(trials, trials).value();
    EXPECT_EQ(all.value, 1);
    EXPECT_NEAR(all.low, 1 - bound, 1e-14);
    EXPECT_LT(all.low, 1);
    EXPECT_EQ(all.high, 1);
  }
}

TEST(EstimateRate, HugeCountsGiveTheNormalInterval) {
  const RateEstimate rate = estimate_rate(kHuge / 4, kHuge).value();
  const double half_width = 1.959963985 * std::sqrt(0.25 * 0.75 * 0x1p-63);
  EXPECT_NEAR((0.25 - rate.low) / half_width, 1, 1e-5);
  EXPECT_NEAR((rate.high - 0.25) / half_width, 1, 1e-5);
}

TEST(EstimateRate, IsUndefinedWithoutTrials) {
  EXPECT_FALSE(estimate_rate(0, 0).has_value());
}

TEST(EstimateRate, RefusesBadArguments) {
  EXPECT_THROW(estimate_rate(3, 2), ArgumentError);
  for (const double confidence : {0.0, 1.0, 95.0, -0.5, std::nan("")}) {
    EXPECT_THROW(estimate_rate(1, 2, confidence), ArgumentError);
  }
}

}  // namespace
}  // namespace magicshot
