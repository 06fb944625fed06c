// The small circuits with known answers in tests/cases.
#pragma once

#include <string>
#include <vector>

#include "magicshot/circuit.h"
#include "magicshot/outputs.h"
#include "support/reference.h"

namespace magicshot::testing {

/// One `# expect` line.
struct Case {
  std::string name;
  Circuit circuit;
  /// The one kind of column that the line is about.
  Outputs outputs;
  Distribution expected;
};

/// The probabilities in the files are given to six places.
inline constexpr double kCaseRounding = 5e-7;

std::vector<Case> load_cases();

}  // namespace magicshot::testing
