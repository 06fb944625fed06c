#pragma once

#include <gmock/gmock.h>

#include <string>

#include "magicshot/errors.h"

namespace magicshot::testing {

/// Matches a call that throws this exception, with a message that names the line and the cause.
template <typename Exception = CircuitError>
auto refuses(unsigned line, const std::string& cause) {
  return ::testing::ThrowsMessage<Exception>(::testing::AllOf(
      ::testing::StartsWith("line " + std::to_string(line) + ": "), ::testing::HasSubstr(cause)));
}

struct Refusal {
  const char* text;
  unsigned line;
  const char* cause;
};

inline std::string repeated(const std::string& text, std::size_t times) {
  std::string all;
  for (std::size_t i = 0; i < times; ++i) all += text;
  return all;
}

}  // namespace magicshot::testing
