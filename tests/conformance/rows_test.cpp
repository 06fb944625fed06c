// A row depends on the program, the seed and its shot index, and on nothing else.
#include <algorithm>
#include <numeric>
#include <vector>

#include "conformance/conformance.h"
#include "support/expectations.h"

namespace magicshot::testing {
namespace {

template <typename T>
Table<T> slice(const Table<T>& table, std::size_t first, std::size_t count) {
  return {std::shared_ptr<T>(std::shared_ptr<T>(), table[first].data()), count, table.columns()};
}

/// A view of some of the rows, which must outlive it.
Rows slice(const Rows& rows, std::size_t first, std::size_t count) {
  return {slice(rows.measurements, first, count), slice(rows.detectors, first, count),
          slice(rows.observables, first, count), slice(rows.exp_vals, first, count)};
}

std::vector<std::uint8_t> packed(const Table<std::uint8_t>& bits) {
  const std::size_t bytes = (bits.columns() + 7) / 8;
  std::vector<std::uint8_t> result(bits.rows() * bytes);
  for (std::size_t row = 0; row < bits.rows(); ++row) {
    for (std::size_t i = 0; i < bits.columns(); ++i) {
      result[row * bytes + i / 8] |= bits[row][i] << i % 8;
    }
  }
  return result;
}

TEST_P(Conformance, SeedsRepeatAndDiffer) {
  Sampler sampler(varied_program(false), options());
  const std::uint64_t count = shots(1000);
  const SampleResult first = sampler.sample(count, seeded(5));
  EXPECT_EQ(first.seed, 5U);
  EXPECT_FALSE(same_rows(first, sampler.sample(count, seeded(6)), 2));
  EXPECT_FALSE(same_rows(first, sampler.sample(count, seeded(5 + (1ULL << 32))), 2));
  EXPECT_TRUE(same_rows(first, sampler.sample(count, seeded(5)), tolerance()));

  const SampleResult unseeded = sampler.sample(count);
  EXPECT_NE(unseeded.seed, sampler.sample(1).seed);
  EXPECT_TRUE(same_rows(unseeded, sampler.sample(count, seeded(unseeded.seed)), tolerance()));
}

TEST_P(Conformance, BatchesAndThreadsChangeNothing) {
  for (const bool postselected : {false, true}) {
    const Program program = varied_program(postselected);
    const std::uint64_t count = shots(30'011);
    const SurvivorResult whole = run(program, count, seeded(2));
    SampleOptions call = seeded(2);
    call.keep_records = true;
    for (const unsigned parts : {1U, 3U, 17U}) {
      SamplingOptions changed = options();
      changed.max_batch_shots = count / parts;
      if (changed.device == "cpu") changed.threads = parts;
      const SurvivorResult result = Sampler(program, changed).sample_survivors(count, call);
      EXPECT_TRUE(same_rows(result, whole, tolerance())) << parts;
      EXPECT_TRUE(static_cast<const Totals&>(result) == whole) << parts;
    }
  }
}

TEST_P(Conformance, BlockSizeChangesNothing) {
  const Program program = varied_program(true);
  const bool per_thread =
      Sampler(program, options()).execution_tier() == ExecutionTier::ThreadPerShot;
  for (const unsigned size :
       per_thread ? std::vector{1U, 33U, 1024U} : std::vector{64U, 128U, 256U}) {
    SCOPED_TRACE(size);
    SampleOptions call = seeded(3);
    call.block_size = size;
    const SurvivorResult result = run(program, shots(5000), call);
    EXPECT_TRUE(is_fp32() || same_rows(result, run(program, shots(5000), seeded(3)), tolerance()));
  }
}

TEST_P(Conformance, FirstShotPicksRowsOutOfOneLongRun) {
  const Program program = varied_program(false);
  Sampler sampler(program, options());
  const std::uint64_t count = shots(3000);
  for (const std::uint64_t start :
       {std::uint64_t{0}, (std::uint64_t{1} << 32) - count / 2, limits::kMaxShots - count}) {
    SCOPED_TRACE(start);
    SampleOptions call = seeded(4);
    call.first_shot = start;
    const SurvivorResult whole = run(program, count, call);
    EXPECT_EQ(whole.shot_indices[count - 1][0], start + count - 1);
    for (const std::uint64_t skipped : {std::uint64_t{1}, count * 2 / 3, count - 1}) {
      call.first_shot = start + skipped;
      const std::uint64_t taken = (count - skipped + 1) / 2;
      EXPECT_TRUE(
          same_rows(sampler.sample(taken, call), slice(whole, skipped, taken), tolerance()));
    }
  }
  SampleOptions wrapped = seeded(4);
  wrapped.first_shot = std::uint64_t{1} << 32;
  EXPECT_FALSE(same_rows(sampler.sample(count, wrapped), sampler.sample(count, seeded(4)), 2));
}

TEST_P(Conformance, PackedRowsHoldTheSameBits) {
  for (const unsigned columns : {1U, 8U, 13U, 64U, 65U, 200U}) {
    SCOPED_TRACE(columns);
    std::string text;
    for (unsigned i = 0; i < columns; ++i) {
      text += i % 16 == 0 ? "R_Y(0.3) 0\nM 0\n" : "MPAD(0.2) 1\n";
      text += "DETECTOR rec[-1]\nOBSERVABLE_INCLUDE(" + std::to_string(i / 2) + ") rec[-1]\n";
    }
    const Program program = compile(Circuit(text));
    SampleOptions call = seeded(columns);
    const SurvivorResult plain = run(program, shots(1001), call);
    call.bit_packed = true;
    const SurvivorResult tight = run(program, shots(1001), call);
    EXPECT_EQ(tight.detectors.columns(), (columns + 7) / 8);
    EXPECT_TRUE(std::ranges::equal(tight.measurements.flat(), packed(plain.measurements)));
    EXPECT_TRUE(std::ranges::equal(tight.detectors.flat(), packed(plain.detectors)));
    EXPECT_TRUE(std::ranges::equal(tight.observables.flat(), packed(plain.observables)));
  }
}

TEST_P(Conformance, ChosenOutputsAreColumnsOfTheSameRows) {
  Sampler sampler(varied_program(false), options());
  const std::uint64_t count = shots(1000);
  const SampleResult all = sampler.sample(count, seeded(7));
  for (const unsigned mask : {1U, 2U, 4U, 8U, 6U}) {
    SampleOptions call = seeded(7);
    call.outputs = {(mask & 1U) != 0, (mask & 2U) != 0, (mask & 4U) != 0, (mask & 8U) != 0};
    Rows expected = all;
    if (!call.outputs->measurements) expected.measurements = {};
    if (!call.outputs->detectors) expected.detectors = {};
    if (!call.outputs->observables) expected.observables = {};
    if (!call.outputs->exp_vals) expected.exp_vals = {};
    EXPECT_TRUE(same_rows(sampler.sample(count, call), expected, tolerance())) << mask;
  }
}

TEST_P(Conformance, TotalsAndFailuresDescribeTheKeptRows) {
  const Program program = varied_program(true);
  const std::uint64_t count = shots(50'000);
  SampleOptions call = seeded(8);
  call.first_shot = 1'000'000'000'000;
  const SurvivorResult kept = run(program, count, call);
  ASSERT_GT(kept.passed_shots, 0U);
  ASSERT_GT(kept.discards(), 0U);
  EXPECT_TRUE(std::ranges::is_sorted(kept.shot_indices.flat()));

  Totals counted{count, count_rows(kept), 0, std::vector<std::uint64_t>(program.num_observables())};
  std::vector<std::uint64_t> failures;
  const auto& mask = program.options().postselection_mask;
  for (std::size_t row = 0; row < kept.passed_shots; ++row) {
    ASSERT_EQ(std::inner_product(mask.begin(), mask.end(), kept.detectors[row].begin(), 0), 0);
    const auto observables = kept.observables[row];
    for (std::size_t i = 0; i < observables.size(); ++i)
      counted.observable_ones[i] += observables[i];
    if (std::ranges::count(observables, 1) > 0) failures.push_back(kept.shot_indices[row][0]);
  }
  counted.logical_errors = failures.size();
  EXPECT_TRUE(counted == kept);

  Sampler sampler(program, options());
  const SurvivorResult totals = sampler.sample_survivors(count, call);
  EXPECT_TRUE(counted == totals);
  EXPECT_TRUE(totals.detectors.flat().empty());
  call.keep_failures = true;
  const SurvivorResult failing = sampler.sample_survivors(count, call);
  EXPECT_TRUE(counted == failing);
  EXPECT_EQ(failing.failing_shots, failures);
}

TEST_P(Conformance, WritesIntoTheCallersMemoryAndNoFurther) {
  constexpr std::uint8_t kGuard = 0xA5;
  const Program program = varied_program(true);
  const std::uint64_t count = shots(1003);
  SampleOptions call = seeded(9);
  call.bit_packed = true;
  const SurvivorResult expected = run(program, count, call);

  const std::size_t room = count * expected.detectors.columns();
  std::vector<std::uint8_t> memory(1 + room + 64, kGuard);
  RowBuffers buffers;
  buffers.detectors = &memory[1];
  buffers.bit_packed = true;
  const Totals totals = Sampler(program, options()).sample_into(count, buffers, seeded(9));
  EXPECT_TRUE(totals == expected);
  const auto rows = expected.detectors.flat();
  EXPECT_TRUE(std::equal(rows.begin(), rows.end(), buffers.detectors));
  EXPECT_EQ(memory.front(), kGuard);
  EXPECT_EQ(std::count(memory.end() - 64, memory.end(), kGuard), 64);
}

TEST_P(Conformance, NothingToDoIsNotAnError) {
  const SampleResult none = Sampler(varied_program(false), options()).sample(0);
  EXPECT_EQ(none.detectors.rows(), 0U);
  EXPECT_EQ(none.detectors.columns(), varied_program(false).num_detectors());
  EXPECT_EQ(run(compile(Circuit()), 5, seeded(1)).passed_shots, 5U);

  CompileOptions choice;
  choice.postselection_mask = {1};
  const Program hopeless = compile(Circuit("X 0\nM 0\nDETECTOR rec[-1]"), choice);
  EXPECT_EQ(run(hopeless, 5, seeded(1)).passed_shots, 0U);
  EXPECT_THROW(Sampler(hopeless, options()).sample(5), ArgumentError);
}

TEST_P(GeneratedKernels, GiveTheRowsOfTheCpu) {
  SampleOptions call = seeded(10);
  call.first_shot = (std::uint64_t{1} << 32) - 7;
  EXPECT_GT(run(varied_program(true), shots(200'000), call).passed_shots, 0U);
}

}  // namespace
}  // namespace magicshot::testing
