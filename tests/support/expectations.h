// What a compiled program must give, worked out from the reference simulator's distribution.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <span>
#include <string>

#include "magicshot/program.h"
#include "magicshot/sampler.h"
#include "support/reference.h"

namespace magicshot::testing {

/// The rows of compile(circuit, options): its choice of outputs and of parities, and only the kept
/// shots, so that the probabilities add up to the kept share.
Distribution expected_rows(const Circuit& circuit, const CompileOptions& options = {},
                           std::span<const std::uint8_t> sweep_bits = {});

/// Bits as the characters '0' and '1'.
std::string text_of(std::span<const std::uint8_t> bits);

/// The rows in whichever outputs are present.
std::size_t count_rows(const Rows& rows);

/// One row of an unpacked result.
Shot shot_at(const Rows& rows, std::size_t row);

/// Whether these unpacked rows could be the ones kept from `shots` draws of `expected`.
::testing::AssertionResult rows_follow(const Rows& rows, std::uint64_t shots,
                                       const Distribution& expected);

/// Whether the kept shots, logical errors and observable counts could all come from `expected`.
::testing::AssertionResult totals_follow(const Totals& totals, const Distribution& expected);

}  // namespace magicshot::testing
