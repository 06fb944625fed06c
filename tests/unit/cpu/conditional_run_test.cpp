#include "backends/cpu/conditional_run.h"

#include <gtest/gtest.h>

#include <random>

namespace magicshot::cpu {
namespace {

/// Conditionals on the first `words - 1` words. Many have the effect of the one before them.
Plan plan_of_conditionals(std::mt19937_64& random, u32 words, bool needs_ones) {
  Plan plan;
  const u32 tested = 64 * (words - 1);
  u32 flipped = tested;
  for (u32 i = 0, count = 1 + random() % 80; i < count; ++i) {
    if (random() % 2 == 0) flipped = random() % (64 * words);
    Conditional conditional;
    const u32 first = random() % tested;
    for (u32 k = 0, inputs = 1 + random() % 4; k < inputs; ++k) {
      const u32 bit = (random() % 8 == 0 ? random() : first + k) % tested;
      conditional.inputs.push_back({bit, (needs_ones && k == 0) || random() % 2 == 0});
      if (bit == flipped) flipped = tested;
    }
    conditional.effect = {i, i + 1};
    plan.masks.push_back({flipped / 64, u64{1} << flipped % 64});
    plan.actions.emplace_back(std::move(conditional));
  }
  return plan;
}

// The frames range from nearly empty ones, which make few lookups, to those that need slices.
TEST(ConditionalRun, DoesToTheListedShotsWhatItsActionsDo) {
  std::mt19937_64 random(1);
  for (u32 trial = 0; trial < 200; ++trial) {
    Batch batch;
    batch.words = 2 + trial % 11;
    batch.shots = 1 + random() % 600;
    const Plan plan = plan_of_conditionals(random, batch.words, trial % 4 != 0);
    batch.make_room(batch.shots);
    for (u64& word : batch.frames) {
      word = ~u64{0};
      for (u32 i = 0; i <= trial % 9; ++i) word &= random();
    }

    Batch expected = batch;
    std::vector<u32> shots;
    for (u32 shot = 0; shot < batch.shots; ++shot) {
      if (random() % 8 == 0) continue;
      shots.push_back(shot);
      for (const Action& action : plan.actions)
        plan.apply(std::get<Conditional>(action), expected.frame(shot));
    }
    ConditionalRun(plan, make_segments(plan.actions)[0].frame_actions).apply(batch, shots);
    ASSERT_TRUE(batch.frames == expected.frames) << "trial " << trial;
  }
}

}  // namespace
}  // namespace magicshot::cpu
