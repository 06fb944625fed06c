// Every executor against run_layer(), one shot and one action at a time.
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "backends/counting/propagate.h"
#include "backends/cpu/cpu_executor.h"
#include "backends/cpu/lane_walker.h"
#include "backends/cpu/layer_runner.h"
#include "backends/cpu/tree_walker.h"
#include "backends/gpu/gpu_executor.h"
#include "plan/layer_shot.h"
#include "plan/noise_tables.h"
#include "selftest/emulator/emulated_device.h"
#include "selftest/parity/random_plans.h"
#include "selftest/parity/samples.h"
#include "state/active_core.h"
#include "support/statistics.h"

namespace magicshot {
namespace {

using gpu::parity::make_random_plan;
using gpu::parity::RandomLayerShape;
using gpu::parity::RandomPlanShape;

std::shared_ptr<const Plan> plan_of(const RandomPlanShape& shape) {
  return make_random_plan("", shape).plan;
}

std::vector<u64> drawn_frame(const Plan& plan, const NoiseTables& noise, const ShotRandom& random) {
  std::vector<u64> frame = plan.initial_frame;
  for (const u32 fault : fired_faults(noise, random))
    plan.apply(noise.effects[fault], frame.data());
  for (const Fold& fold : noise.coin_folds)
    frame[fold.target] ^= fold.of(random.coin_word(fold.source));
  return frame;
}

/// The frame at the end, or nothing if a Postselect discards the shot.
std::optional<std::vector<u64>> run_one_shot(const Plan& plan, const NoiseTables& noise,
                                             const std::vector<FixedLayer>& layers,
                                             const ShotRandom& random) {
  std::vector<u64> words = drawn_frame(plan, noise, random);
  u64* const frame = words.data();
  State state;
  bool kept = true;
  for (const Action& action : plan.actions) {
    if (const auto* layer = std::get_if<Layer>(&action)) {
      const FixedLayer& fixed = layers[layer->number];
      const u32 index = layer->on_amplitudes() ? draw_index(state, random, layer->draw) : 0;
      const std::vector<u32> form = run_layer(plan, fixed, random, frame, index);
      if (layer->on_amplitudes()) apply_core_form(fixed.core_tables(), {form.data(), 1}, state);
    } else if (const auto* measure = std::get_if<Measure>(&action)) {
      const Weights weights = state.weigh(*measure);
      const bool one = draw_outcome(random, measure->draw, threshold_of(weights.zero, weights.one));
      if (one) plan.apply(measure->effect, frame);
      state.collapse(*measure, one, weights);
    } else if (const auto* rotate = std::get_if<Rotate>(&action)) {
      state.apply(*rotate, frame_bit(frame, rotate->sign_bit));
    } else if (const auto* promote = std::get_if<Promote>(&action)) {
      state.apply(*promote);
    } else if (const auto* conditional = std::get_if<Conditional>(&action)) {
      plan.apply(*conditional, frame);
    } else {
      kept &= !plan.rejects(std::get<Postselect>(action), frame);
    }
  }
  return kept ? std::optional(words) : std::nullopt;
}

const RandomPlanShape kLayeredShapes[] = {
    {.frame_words = 2, .leading_layer = RandomLayerShape{.core = 0, .checks = 16, .quiet = true}},
    {.frame_words = 3,
     .postselected = true,
     .leading_layer = RandomLayerShape{.core = 9, .checks = 24, .quiet = true}},
    {.frame_words = 17, .leading_layer = RandomLayerShape{.core = 3, .checks = 131}},
    {.width = 2, .frame_words = 2, .leading_layer = RandomLayerShape{.core = 4, .checks = 0}},
    {.width = 3, .frame_words = 1, .postselected = true, .inner_layers = true},
    {.width = 8, .frame_words = 2, .inner_layers = true},
    {.width = 1, .frame_words = 1, .inner_layers = true},
    {.width = 2, .frame_words = 1, .inner_layers = true},
};

/// So many error mechanisms that most shots are discarded by their syndromes.
std::shared_ptr<const Plan> plan_with_many_faults() {
  constexpr int kCopies = 130;
  Plan plan = *plan_of({.frame_words = 7,
                        .postselected = true,
                        .leading_layer = RandomLayerShape{.core = 2, .checks = 5}});
  const auto discards = [&](const ErrorMechanism& mechanism) {
    std::vector<u64> frame(plan.layout.words);
    plan.apply(mechanism.effect, frame.data());
    return plan.rejects(*plan.early_postselection(), frame.data());
  };
  const auto discarding = static_cast<double>(std::ranges::count_if(plan.mechanisms, discards));
  plan.channels.clear();
  for (const ErrorMechanism& each : std::exchange(plan.mechanisms, {})) {
    const double rate = discards(each) ? 1.1 / discarding : each.rate;
    plan.mechanisms.insert(plan.mechanisms.end(), kCopies, {rate / kCopies, each.effect});
  }
  return std::make_shared<const Plan>(std::move(plan));
}

TEST(LayerRows, OnTheCpuAreThoseOfOneShotAtATime) {
  constexpr u64 kFirstShot = (u64{1} << 32) - 100;
  constexpr u64 kShots = 1100;
  std::vector<std::shared_ptr<const Plan>> plans = {plan_with_many_faults()};
  for (const RandomPlanShape& shape : kLayeredShapes) plans.push_back(plan_of(shape));
  for (const std::shared_ptr<const Plan>& plan : plans) {
    SCOPED_TRACE(&plan - plans.data());
    const NoiseTables noise = make_noise_tables(*plan);
    std::vector<FixedLayer> layers;
    for (const Layer* layer : layers_of(*plan)) layers.emplace_back(*layer);
    const Section& records = plan->layout.measurements;
    std::vector<u8> expected;
    for (u64 shot = kFirstShot; shot < kFirstShot + kShots; ++shot) {
      if (const auto frame = run_one_shot(*plan, noise, layers, {3, shot})) {
        const u8* bytes = reinterpret_cast<const u8*>(frame->data()) + records.first_byte();
        expected.insert(expected.end(), bytes, bytes + records.bytes());
      }
    }
    ASSERT_GT(expected.size(), 100U * records.bytes());

    for (const u64 batch : {kShots, u64{7}}) {
      const auto executor = cpu::make_executor(plan, {.max_batch_shots = batch, .threads = 1});
      const gpu::parity::Sample sample = gpu::parity::take_sample(
          *executor, *plan,
          {.seed = 3, .first_shot = kFirstShot, .shots = kShots, .bit_packed = true});
      ASSERT_EQ(sample.shots.size() * records.bytes(), expected.size());
      EXPECT_TRUE(std::equal(expected.begin(), expected.end(),
                             sample.columns[gpu::parity::kMeasurements].begin()));
    }
  }
}

TEST(LayerRows, AreTheSameOnEveryInstructionSet) {
  constexpr u32 kShots = 600;
  const std::shared_ptr<const Plan> plan = plan_of(kLayeredShapes[1]);
  const std::vector<cpu::PreparedLayer> layers = cpu::prepare_layers(*plan);
  std::vector<u32> shots(kShots);
  std::iota(shots.begin(), shots.end(), 0);
  for (const Isa isa : {Isa::Baseline, Isa::Avx2, Isa::Avx512}) {
    if (isa > active_isa()) continue;
    cpu::Batch batch{.seed = 9, .shots = kShots, .words = plan->layout.words};
    batch.make_room(kShots);
    for (const u32 shot : shots) *batch.frame(shot) = shot % 8 == 0 ? 0 : mix_hash(1, shot) % 8192;
    cpu::Batch expected = batch;
    for (const u32 shot : shots) {
      run_layer(*plan, layers[0].slicing.fixed(), batch.random(shot), expected.frame(shot));
    }
    InterruptPoller poller({});
    cpu::LayerRunner(*plan, poller, isa).run_measured(layers[0], batch, shots);
    EXPECT_TRUE(batch.frames == expected.frames) << isa_name(isa);
  }
}

// More shots than wait for each other at a layer, and a last set that is not full.
TEST(LayerRows, InLanesAreThoseOfOneShotAtATime) {
  constexpr u32 kShots = 2150;
  for (u32 number = 4; number < 2 * kWidestLaneCore; ++number) {
    SCOPED_TRACE(number);
    const std::shared_ptr<const Plan> plan = plan_of({.width = 1 + number / 2,
                                                      .frame_words = 2 + number % 3,
                                                      .postselected = number % 2 == 1,
                                                      .inner_layers = true});
    const cpu::PreparedPlan prepared(*plan);
    std::vector<FixedLayer> layers;
    for (const Layer* layer : layers_of(*plan)) layers.emplace_back(*layer);
    cpu::Batch start{.seed = 3, .shots = kShots, .words = plan->layout.words};
    start.make_room(kShots);
    start.live.resize(kShots + cpu::kRandomStep);
    std::vector<std::optional<std::vector<u64>>> expected;
    for (u32 shot = 0; shot < kShots; ++shot) {
      const std::vector<u64> frame = drawn_frame(*plan, prepared.noise.tables(), {3, shot});
      std::ranges::copy(frame, start.frame(shot));
      expected.push_back(run_one_shot(*plan, prepared.noise.tables(), layers, {3, shot}));
      if (shot % 50 != 7) start.live[start.num_live++] = shot;
    }
    const auto is_rejected = [&](const u64* frame) {
      return std::ranges::any_of(plan->actions, [&](const Action& action) {
        const auto* postselect = std::get_if<Postselect>(&action);
        return postselect != nullptr && plan->rejects(*postselect, frame);
      });
    };
    for (const Isa isa : {Isa::Baseline, Isa::Avx2, Isa::Avx512}) {
      if (isa > active_isa()) continue;
      cpu::Batch batch = start;
      InterruptPoller poller({});
      std::size_t layers_in_lanes = 0;
      for (const cpu::Piece& piece : prepared.pieces.list) {
        if (piece.lanes) {
          layers_in_lanes += piece.lanes->legs.size() - 1;
          cpu::LaneWalker(prepared, poller, isa).walk(batch, piece);
        } else {
          cpu::TreeWalker(prepared, 1, poller).walk(batch, piece);
        }
      }
      ASSERT_GT(layers_in_lanes, 0U);
      for (const u32 shot : std::span(batch.live).first(batch.num_live)) {
        ASSERT_EQ(is_rejected(batch.frame(shot)), !expected[shot]) << isa_name(isa) << shot;
        // A piece need not hand on the signs that nothing reads any more.
        for (u32 bit = plan->layout.signs.bits; expected[shot] && bit < 64 * batch.words; ++bit) {
          ASSERT_EQ(frame_bit(batch.frame(shot), bit), frame_bit(expected[shot]->data(), bit))
              << isa_name(isa) << shot;
        }
      }
    }
  }
}

TEST(LayerRows, OnAGpuAreThoseOfTheCpu) {
  for (const RandomPlanShape& shape : kLayeredShapes) {
    const std::shared_ptr<const Plan> plan = plan_of(shape);
    const gpu::parity::SampleRequest request{
        .seed = 4, .shots = shape.width == 8 ? 23U : 141U, .bit_packed = true};
    const gpu::parity::Sample expected =
        take_sample(*cpu::make_executor(plan, {.threads = 1}), *plan, request);
    for (const unsigned wave_size : {32, 64}) {
      SCOPED_TRACE(std::to_string(&shape - kLayeredShapes) + " on " + std::to_string(wave_size));
      const auto executor = gpu::make_executor(
          plan, gpu::make_emulated_device({.wave_size = wave_size}), {.max_batch_shots = 100}, {});
      const gpu::parity::Sample actual = take_sample(*executor, *plan, request);
      EXPECT_EQ(differing_rows(expected, actual).place, "");
      EXPECT_EQ(gpu::parity::differing_totals(expected.totals, actual.totals).place, "");
    }
  }
}

TEST(LayerRows, TakeTheWidestTierForAnActiveCore) {
  const auto executor =
      gpu::make_executor(plan_of(kLayeredShapes[4]), gpu::make_emulated_device({}),
                         {.tier = ExecutionTier::ThreadPerShot}, {});
  EXPECT_EQ(executor->tier(), ExecutionTier::BlockGlobal);
}

// Every observable and error count is a sum over all of a layer's outcomes, and a small budget
// makes groups wait in front of it.
TEST(LayerCounts, FollowThoseOfSampling) {
  constexpr u64 kCounted = 8'000;
  constexpr u64 kSampled = 40'000;
  for (const std::size_t which : {0, 1, 3, 4}) {
    const std::shared_ptr<const Plan> plan = plan_of(kLayeredShapes[which]);
    const Totals sampled =
        cpu::make_executor(plan, {.threads = 1})->run({.seed = 5, .shots = kSampled});
    const counting::GroupSchedule schedule = *counting::make_group_schedule(*plan);
    for (const u64 budget : {u64{1} << 30, u64{1} << 18}) {
      SCOPED_TRACE(std::to_string(which) + " within " + std::to_string(budget));
      const Totals counted =
          propagate(schedule, kCounted, {.seed = {6}, .threads = 2, .memory_budget = budget})
              .totals;
      const auto expect_alike = [&](u64 count, u64 reference) {
        const double share = static_cast<double>(reference) / kSampled;
        EXPECT_TRUE(testing::count_follows(count, kCounted, share,
                                           std::sqrt(share * (1 - share) / kSampled)));
      };
      expect_alike(counted.passed_shots, sampled.passed_shots);
      expect_alike(counted.logical_errors, sampled.logical_errors);
      for (std::size_t i = 0; i < sampled.observable_ones.size(); ++i) {
        expect_alike(counted.observable_ones[i], sampled.observable_ones[i]);
      }
    }
  }
}

}  // namespace
}  // namespace magicshot
