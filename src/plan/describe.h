// What a plan costs, and a plan as text.
#pragma once

#include <string>

#include "plan/plan.h"

namespace magicshot {

/// The sum of 2^width over the actions that touch amplitudes, at the wider end of each.
double amplitude_work(std::span<const Action> actions);

/// The mean number of fault classes and channels that fire in a shot.
double faults_per_shot(const Plan& plan);

/// A rough guess at the time of one core. Small states repeat so often that a shot only looks its
/// outcomes up; wider ones are evolved once for each history that the shots could have.
double estimated_seconds(const Plan& plan, u64 shots);

/// The memory of the plan's lists.
std::size_t bytes_of(const Plan& plan);

/// One line for each action.
std::string describe(const Plan& plan);

}  // namespace magicshot
