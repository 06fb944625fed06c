// Tables of packed rows, which have no alignment and no slack at their end.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "magicshot/formats.h"

namespace magicshot {

static_assert(std::endian::native == std::endian::little, "rows are read a word at a time");

/// The rows whose bits in one column make a word.
inline constexpr std::size_t kRowsPerWord = 64;

constexpr std::size_t packed_bytes(std::size_t bits) {
  return (bits + 7) / 8;
}

/// Bits 64·word onward of a row of `bits` bits, with zeros past its end.
inline std::uint64_t row_word(const std::uint8_t* row, std::size_t bits, std::size_t word) {
  const std::size_t left = bits - 64 * word;
  std::uint64_t value = 0;
  if (left >= 64) {
    std::memcpy(&value, row + 8 * word, 8);
    return value;
  }
  for (std::size_t i = 0; i < packed_bytes(left); ++i) {
    value |= std::uint64_t{row[8 * word + i]} << (8 * i);
  }
  return value & ((std::uint64_t{1} << left) - 1);
}

inline void clear_padding(std::uint8_t* table, std::size_t rows, std::size_t bits) {
  if (bits % 8 == 0) return;
  const auto kept = static_cast<std::uint8_t>((1U << (bits % 8)) - 1);
  for (std::size_t row = 1; row <= rows; ++row) table[row * packed_bytes(bits) - 1] &= kept;
}

/// Throws for a letter that dets does not have, or a row too wide to hold.
void check_sections(std::span<const RowSection> sections);

/// Throws ArgumentError unless `bytes` is the size of this many rows.
void check_table_size(std::string_view name, std::size_t bytes, std::size_t rows, std::size_t bits);

/// Up to 64 rows into one word for each column, and back.
void rows_to_columns(const std::uint8_t* table, std::size_t rows, std::span<std::uint64_t> columns);
void columns_to_rows(std::span<const std::uint64_t> columns, std::size_t rows, std::uint8_t* table);

}  // namespace magicshot
