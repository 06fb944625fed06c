#include "api/replay.h"

#include <limits>
#include <numbers>

#include "api/record_solver.h"
#include "magicshot/errors.h"

namespace magicshot {
namespace {

template <typename T>
Table<T> one_row(std::vector<T> values, bool wanted) {
  const auto owner = std::make_shared<std::vector<T>>(std::move(values));
  return {{owner, owner->data()}, 1, wanted ? owner->size() : 0};
}

}  // namespace

void require_no_noise(const Program& program, std::string_view call) {
  if (!program.circuit().has_noise()) return;
  throw ArgumentError(std::string(call) +
                      " is for circuits without noise, whose records alone decide a shot; compile "
                      "circuit.without_noise()");
}

ReplayResult replay_on(Executor& executor, const Program& program, std::span<const u8> records,
                       const Progress& progress) {
  constexpr double kImpossible = -std::numeric_limits<double>::infinity();
  const compiler::Compiled& compiled = *program.impl().with_every_record(progress);
  const Plan& plan = compiled.plan;

  std::vector<u64> frame = plan.initial_frame;
  std::vector<u8> outcomes;
  for (RecordSolver solver(compiled); !solver.done();) {
    const RecordSolver::Kind kind = solver.source().kind;
    const bool choice = solver.value_if_zero() != (records[solver.source().record] != 0);
    if (kind == RecordSolver::Kind::Certain && choice) return {false, false, kImpossible, {}};
    const Effect effect = solver.choose(choice);
    if (kind == RecordSolver::Kind::Born) outcomes.push_back(choice ? 1 : 0);
    if (kind == RecordSolver::Kind::Coin && choice) plan.apply(effect, frame.data());
  }
  ForcedResult forced = executor.force({frame, outcomes, progress});
  if (forced.log_probability == kImpossible) return {false, false, kImpossible, {}};

  const FrameLayout& layout = plan.layout;
  std::vector<u8> detectors = unpack(forced.frame, layout.detectors, layout.detectors.bits);
  const std::vector<u8>& mask = program.options().postselection_mask;
  bool survived = true;
  for (std::size_t i = 0; i < mask.size(); ++i) survived &= (mask[i] & detectors[i]) == 0;

  const Outputs& wanted = program.options().outputs;
  return {true,
          survived,
          forced.log_probability - static_cast<double>(plan.coins.size()) * std::numbers::ln2,
          {one_row(unpack(forced.frame, layout.measurements, program.num_measurements()),
                   wanted.measurements),
           one_row(std::move(detectors), wanted.detectors),
           one_row(unpack(forced.frame, layout.observables, layout.observables.bits),
                   wanted.observables),
           one_row(std::move(forced.exp_vals), wanted.exp_vals)}};
}

}  // namespace magicshot
