// Circuits too wide or too long for the reference simulator, built so that their answer is known.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>
#include <sstream>
#include <vector>

#include "conformance/conformance.h"
#include "support/expectations.h"
#include "support/statistics.h"

namespace magicshot::testing {
namespace {

/// The chance that R_Y(half_turns) flips a qubit.
double flip_chance(double half_turns) {
  return std::pow(std::sin(half_turns * std::numbers::pi / 2), 2);
}

std::uint64_t ones_in(const Table<std::uint8_t>& table) {
  return std::ranges::count(table.flat(), 1);
}

/// Measures random bits, scrambles and unscrambles them, and turns each by `tilt` before measuring
/// it again. Detector q compares qubit q's two results. The EXP_VAL in the middle forces the whole
/// state into being; those after it give each qubit's Z before the tilt.
std::string mirror_circuit(unsigned qubits, double tilt) {
  std::mt19937_64 random(qubits);
  std::string all;
  for (unsigned q = 0; q < qubits; ++q) all += ' ' + std::to_string(q);

  std::string forward;
  std::string backward;
  for (unsigned step = 0; step < 3 * qubits; ++step) {
    const unsigned first = step % qubits;
    const unsigned second = (first + 1 + random() % (qubits - 1)) % qubits;
    const double angle = 0.05 + static_cast<double>(random() % 1900) / 1000.1;
    std::ostringstream axis;
    axis << ") "
         << "XY"[random() % 2] << first;
    if (step >= qubits) axis << '*' << "XYZ"[random() % 3] << second;
    const std::string mix =
        step < qubits ? "" : "CY " + std::to_string(second) + ' ' + std::to_string(first) + '\n';
    forward += "R_PAULI(" + std::to_string(angle) + axis.str() + '\n' + mix;
    backward.insert(0, mix + "R_PAULI(" + std::to_string(-angle) + axis.str() + '\n');
  }

  std::ostringstream text;
  text << "X_ERROR(0.5)" << all << "\nM" << all << '\n' << forward << "EXP_VAL X0*Z1\n" << backward;
  for (unsigned q = 0; q < qubits; ++q) text << "EXP_VAL Z" << q << '\n';
  text << "R_Y(" << tilt << ')' << all << '\n';
  for (unsigned q = 0; q < qubits; ++q) {
    text << "M " << q << "\nDETECTOR rec[-1] rec[-" << qubits + 1 << "]\n";
  }
  return text.str();
}

TEST_P(Conformance, MirrorCircuitsComeBackAtEveryWidth) {
  constexpr double kTilt = 0.2;
  // The least shared memory that a device has holds 2^11 amplitudes.
  const unsigned widest = options().tier == ExecutionTier::BlockShared ? 11
                          : is_emulated()                              ? 12
                                                                       : 16;
  for (unsigned qubits = widest; qubits >= 2; qubits -= std::min(qubits, is_emulated() ? 3U : 1U)) {
    SCOPED_TRACE(qubits);
    const Program program = compile(Circuit(mirror_circuit(qubits, kTilt)));
    ASSERT_EQ(program.peak_active_width(), qubits);
    const std::uint64_t count = is_emulated() ? 3 : std::max(3U, (1U << 15) >> qubits);
    const SurvivorResult result = run(program, count, seeded(qubits));
    for (std::size_t row = 0; row < count; ++row) {
      for (unsigned q = 0; q < qubits; ++q) {
        ASSERT_NEAR(result.exp_vals[row][1 + q], 1 - 2 * result.measurements[row][q], tolerance());
      }
    }
    EXPECT_TRUE(count_follows(ones_in(result.detectors), count * qubits, flip_chance(kTilt)));

    CompileOptions parities;
    parities.outputs = Outputs::parities();
    const Program untilted = compile(Circuit(mirror_circuit(qubits, 0)), parities);
    EXPECT_EQ(ones_in(run(untilted, count, seeded(qubits)).detectors), 0U);
  }
}

TEST_P(Conformance, ThousandsOfRotationsNeitherOverflowNorDrift) {
  const Circuit circuit(R"(
      REPEAT 700 {
          R_X(0.97) 0
          R_ZZ(0.49) 0 1
          R_Y(-0.74) 1
          CX 1 0
          DEPOLARIZE1(2e-4) 0
      }
      M 0 1)");
  static const Distribution expected = expected_rows(circuit);
  const std::uint64_t count = is_emulated() ? 3 : 2000;
  EXPECT_TRUE(rows_follow(run(compile(circuit), count, seeded(1)), count, expected));
}

TEST_P(Conformance, ThousandsOfMeasurementsLeaveABystanderAlone) {
  constexpr std::uint64_t kRounds = 2500;
  const Program program = compile(Circuit(R"(
      R_Y(0.37) 1
      EXP_VAL Z1
      M 0
      REPEAT 2500 {
          R_Y(0.4) 0
          M 0
          DETECTOR rec[-1] rec[-2]
      }
      EXP_VAL Z1)"));
  const std::uint64_t count = is_emulated() ? 1 : 100;
  const SurvivorResult result = run(program, count, seeded(2));
  const double p = flip_chance(0.4);
  EXPECT_TRUE(count_follows(ones_in(result.detectors), count * kRounds, p));
  EXPECT_NEAR(result.exp_vals[0][1], 1 - 2 * flip_chance(0.37), tolerance(kRounds));

  // The probability of the whole record is far below the smallest double.
  const auto flips = static_cast<double>(std::ranges::count(result.detectors[0], 1));
  EXPECT_NEAR(replay_shot(program, result.measurements[0], options()).log_probability,
              flips * std::log(p) + (kRounds - flips) * std::log1p(-p), tolerance(10 * kRounds));
}

TEST_P(Conformance, OneFaultFlipsThousandsOfLaterRecords) {
  constexpr std::size_t kRounds = 2000;
  constexpr double kFlip = 0.01;
  constexpr double kMisread = 0.02;
  const Program program = compile(Circuit(R"(
      R_Y(0.3) 0
      CX 0 1
      MZZ(0.02) 0 1
      REPEAT 2000 {
          X_ERROR(0.01) 1
          MZZ(0.02) 0 1
          DETECTOR rec[-1] rec[-2]
      }
      M 0
      OBSERVABLE_INCLUDE(0) rec[-1])"));
  const std::uint64_t count = is_emulated() ? 5 : 1000;
  const SurvivorResult result = run(program, count, seeded(3));

  // Neighbouring detectors share a misreading, so only every second one is counted.
  std::uint64_t fired = 0;
  for (std::size_t row = 0; row < count; ++row) {
    const auto records = result.measurements[row];
    for (std::size_t round = 0; round < kRounds; ++round) {
      ASSERT_EQ(result.detectors[row][round], records[round] ^ records[round + 1]);
      if (round % 2 == 0) fired += result.detectors[row][round];
    }
  }
  const double chance = (1 - (1 - 2 * kFlip) * std::pow(1 - 2 * kMisread, 2)) / 2;
  EXPECT_TRUE(count_follows(fired, count * kRounds / 2, chance));
  EXPECT_TRUE(count_follows(result.logical_errors, count, flip_chance(0.3)));
}

TEST_P(GeneratedKernels, KeepWideStatesRight) {
  constexpr unsigned kQubits = 7;
  const SurvivorResult result =
      run(compile(Circuit(mirror_circuit(kQubits, 0))), shots(10'000), seeded(1));
  EXPECT_EQ(ones_in(result.detectors), 0U);
}

}  // namespace
}  // namespace magicshot::testing
