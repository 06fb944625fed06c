#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "circuit/text.h"
#include "magicshot/circuit.h"
#include "magicshot/errors.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace magicshot::fuzz {

/// Nothing catches this exception, so libFuzzer saves the input.
inline void require(bool holds, const char* claim) {
  if (!holds) throw std::logic_error(std::string("it is not true that ") + claim);
}

inline std::string_view as_text(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

/// The circuit that `parse` returns, or nothing if it is refused as it should be.
template <typename Parse>
std::optional<Circuit> parsed_by(Parse parse) {
  try {
    return parse();
  } catch (const Error& error) {
    const std::string message = error.what();
    require(decode_text(message) == message, "a message is valid UTF-8");
    require(message.size() < 500, "a message is short");
    require(message.starts_with("line ") || message.starts_with("the text looks like UTF-"),
            "a message names its line");
    return std::nullopt;
  }
}

inline void require_round_trips(const Circuit& circuit) {
  require(Circuit(circuit.str()) == circuit, "printing and parsing is the identity");
  require(Circuit(circuit.stim_str()) == circuit, "Stim's language carries the circuit");
}

}  // namespace magicshot::fuzz
