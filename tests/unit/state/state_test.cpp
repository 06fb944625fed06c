#include "state/state.h"

#include <gtest/gtest.h>

#include <complex>
#include <random>

#include "base/bits.h"
#include "state/rotation_run.h"
#include "state/state_store.h"

namespace magicshot {
namespace {

using Complex = std::complex<double>;
using Vector = std::vector<Complex>;
constexpr Complex kI{0, 1};

Vector random_vector(unsigned width, std::mt19937_64& random) {
  Vector vector(std::size_t{1} << width);
  std::uniform_real_distribution<double> part(-1, 1);
  for (Complex& amplitude : vector) amplitude = {part(random), part(random)};
  return vector;
}

PauliMask random_pauli(unsigned width, std::mt19937_64& random) {
  const u64 size = u64{1} << width;
  PauliMask pauli;
  while ((pauli.x | pauli.z) == 0)
    pauli = {random() % 3 == 0 ? 0 : random() % size, random() % size, 0};
  pauli.phase = (std::popcount(pauli.x & pauli.z) + 2 * (random() % 2)) % 4;
  return pauli;
}

/// keep·a + factor·P·a, from the definition of PauliMask.
Vector mixed(const Vector& a, Complex keep, Complex factor, const PauliMask& pauli) {
  for (u32 i = 0; i < pauli.phase; ++i) factor *= kI;
  Vector result(a.size());
  for (std::size_t j = 0; j < a.size(); ++j) {
    result[j ^ pauli.x] = keep * a[j ^ pauli.x] + (parity(pauli.z & j) ? -factor : factor) * a[j];
  }
  return result;
}

double norm_of(const Vector& vector) {
  double sum = 0;
  for (const Complex amplitude : vector) sum += std::norm(amplitude);
  return sum;
}

State state_of(const Vector& vector) {
  std::vector<double> real;
  std::vector<double> imag;
  for (const Complex amplitude : vector) {
    real.push_back(amplitude.real());
    imag.push_back(amplitude.imag());
  }
  State state;
  state.assign(real, imag);
  return state;
}

double distance(const State& state, const Vector& expected) {
  double worst = 0;
  for (std::size_t j = 0; j < expected.size(); ++j) {
    worst = std::max(worst, std::abs(Complex(state.real()[j], state.imag()[j]) - expected[j]));
  }
  return worst;
}

class EachIsa : public ::testing::TestWithParam<Isa> {
 protected:
  void SetUp() override {
    if (GetParam() > active_isa()) GTEST_SKIP() << "this processor lacks " << isa_name(GetParam());
  }

  const Sweeps& kernels = sweeps(GetParam());
  std::mt19937_64 random{7};
};

TEST_P(EachIsa, RotationsFollowTheDefinitionEvenNearAHalfTurn) {
  for (unsigned trial = 0; trial < 300; ++trial) {
    const unsigned width = 1 + trial % 7;
    Vector expected = random_vector(width, random);
    const State state = state_of(expected);
    std::vector<Turn> turns;
    for (unsigned i = 0; i < 40; ++i) {
      const double angle = trial % 2 == 0 ? 0.37 * i : std::acos(1e-11);
      turns.push_back({random_pauli(width, random), std::cos(angle), std::sin(angle)});
      expected = mixed(expected, turns.back().cos, -kI * turns.back().sin, turns.back().pauli);
    }
    kernels.rotate(state.amplitudes(), state.size(), turns.data(), turns.size());
    ASSERT_LT(distance(state, expected), 1e-13) << trial;
  }
}

TEST_P(EachIsa, MeasurementsKeepTheHalfThatThePlanDescribes) {
  for (unsigned trial = 0; trial < 600; ++trial) {
    const unsigned width = 1 + trial % 7;
    const Vector before = random_vector(width, random);
    const PauliMask pauli = random_pauli(width, random);
    const u32 pivot = std::bit_width(pauli.x != 0 ? pauli.x : pauli.z) - 1;
    const Vector plus = mixed(before, 1, 1, pauli);
    Vector expected;
    for (std::size_t j = 0; j < plus.size(); ++j) {
      if ((j >> pivot & 1U) == 0)
        expected.push_back(pauli.x != 0 ? plus[j] : (plus[j] + plus[j | 1U << pivot]) / 2.0);
    }

    const State state = state_of(before);
    const Pair weights = kernels.weigh(state.amplitudes(), 0, state.size(), pauli);
    EXPECT_NEAR(weights.first, norm_of(plus), 1e-11);
    EXPECT_NEAR(weights.second, norm_of(mixed(before, 1, -1, pauli)), 1e-11);
    kernels.collapse(state.amplitudes(), state.size(), 0, state.size() / 2, pauli, pivot, 1);
    ASSERT_LT(distance(state, expected), 1e-14) << trial;
  }
}

INSTANTIATE_TEST_SUITE_P(On, EachIsa, ::testing::Values(Isa::Baseline, Isa::Avx2, Isa::Avx512),
                         [](const auto& info) { return std::string(isa_name(info.param)); });

TEST(State, BlocksAndPiecesOfAWideStateGiveThePlainResult) {
  constexpr unsigned kWidth = kLeastBlockedWidth + 3;
  std::mt19937_64 random(3);
  Vector expected = random_vector(kWidth, random);
  State state = state_of(expected);
  state.share_work(3, nullptr);
  std::vector<Turn> turns;
  for (unsigned i = 1; i < 20; ++i) {
    turns.push_back({random_pauli(kWidth, random), std::cos(i), std::sin(i)});
    expected = mixed(expected, turns.back().cos, -kI * turns.back().sin, turns.back().pauli);
  }
  state.apply(turns);
  EXPECT_LT(distance(state, expected), 1e-13);

  const PauliMask pauli{(1U << 16) + 5, 1U << 17, 0};
  const double value = norm_of(mixed(expected, 1, 1, pauli)) / (2 * norm_of(expected)) - 1;
  EXPECT_NEAR(state.expectation(pauli), value, 1e-12);
}

TEST(State, APromoteJoinedToItsMeasureEqualsTheTwoApart) {
  std::mt19937_64 random(9);
  for (unsigned trial = 0; trial < 600; ++trial) {
    const unsigned width = trial % 6;
    const Measure measure{random_pauli(width + 1, random), width, 0, {}};
    if ((measure.pauli.x != 0 ? measure.pauli.x : measure.pauli.z) >> width == 0) continue;
    const Promote promote{std::cos(trial), std::sin(trial)};
    State joined = state_of(random_vector(width, random));
    State apart = joined;
    apart.apply(promote);
    const Weights weights = apart.weigh(measure);
    ASSERT_NEAR(joined.weigh(promote, measure).zero, weights.zero, 1e-12);
    ASSERT_NEAR(joined.weigh(promote, measure).one, weights.one, 1e-12);

    const bool outcome = weights.one > weights.zero * (trial % 2 == 0 ? 0.01 : 100);
    apart.collapse(measure, outcome, weights);
    joined.collapse(promote, measure, outcome, weights);
    StateStore store;
    ASSERT_EQ(store.intern(apart), 0U);
    ASSERT_EQ(store.intern(joined), 0U) << trial;
  }
}

TEST(StateStore, MergesUpToAFactorAndNoFurther) {
  std::mt19937_64 random(5);
  for (const unsigned width : {0U, 2U, 10U}) {
    const Vector vector = random_vector(width + 1, random);
    Vector nearby = vector;
    nearby[1] += 1e-11 * std::sqrt(norm_of(vector));
    StateStore store;
    const StateId id = store.intern(state_of(vector));
    EXPECT_EQ(store.intern(state_of(mixed(vector, {-3, 4}, 0, {}))), id);
    EXPECT_NE(store.intern(state_of(nearby)), id);

    State loaded;
    store.load(id, loaded);
    EXPECT_LT(distance(loaded, mixed(vector, 1 / std::sqrt(norm_of(vector)), 0, {})), 1e-15);
  }
}

}  // namespace
}  // namespace magicshot
