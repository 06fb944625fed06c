// What a plan costs, and a plan as text.
#pragma once

#include <string>

#include "plan/plan.h"

namespace magicshot {

/// The sum of 2^width over the actions that touch amplitudes, at the wider end of each.
double amplitude_work(std::span<const Action> actions);

/// The mean number of fault classes and channels that fire in a shot.
double faults_per_shot(const Plan& plan);

/// One line for each action.
std::string describe(const Plan& plan);

}  // namespace magicshot
