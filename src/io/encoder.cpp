#include <array>
#include <charconv>
#include <utility>

#include "base/bits.h"
#include "circuit/text.h"
#include "io/packed_rows.h"
#include "magicshot/errors.h"
#include "magicshot/formats.h"

namespace magicshot {
namespace {

/// One section of the batch in hand.
struct Part {
  char letter;
  std::size_t bits;
  /// Its first column in the joined row.
  std::size_t offset;
  const std::uint8_t* table;

  [[nodiscard]] const std::uint8_t* row(std::size_t index) const {
    return table + index * packed_bytes(bits);
  }

  template <typename Visit>
  void for_each_one(std::size_t index, Visit visit) const {
    for (std::size_t word = 0; word < words_for(bits); ++word) {
      for_each_bit(row_word(row(index), bits, word), [&](unsigned bit) { visit(64 * word + bit); });
    }
  }
};

struct Batch {
  std::size_t rows;
  std::size_t bits;
  std::vector<Part> parts;
};

/// Bytes that a writer may scribble past the end of its output.
constexpr std::size_t kSlack = 16;

/// Only grows, so that a buffer is not cleared again for each batch.
char* with_room(std::string& buffer, std::size_t bytes) {
  if (buffer.size() < bytes + kSlack) buffer.resize(bytes + kSlack);
  return buffer.data();
}

std::string_view encode_01(const Batch& batch, std::string& buffer) {
  static constexpr auto kDigits = [] {
    std::array<std::array<char, 8>, 256> digits{};
    for (unsigned byte = 0; byte < digits.size(); ++byte) {
      for (unsigned i = 0; i < 8; ++i) digits[byte][i] = (byte >> i & 1U) != 0 ? '1' : '0';
    }
    return digits;
  }();
  const std::size_t size = batch.rows * (batch.bits + 1);
  char* out = with_room(buffer, size);
  for (std::size_t row = 0; row < batch.rows; ++row) {
    for (const Part& part : batch.parts) {
      char* next = out;
      for (const std::uint8_t byte : std::span(part.row(row), packed_bytes(part.bits))) {
        std::memcpy(next, kDigits[byte].data(), 8);
        next += 8;
      }
      out += part.bits;
    }
    *out++ = '\n';
  }
  return {buffer.data(), size};
}

/// Writes the joined rows, with zero padding, and up to kSlack bytes after them.
void join(const Batch& batch, void* joined) {
  auto* out = static_cast<std::uint8_t*>(joined);
  const std::size_t row_bytes = packed_bytes(batch.bits);
  if (row_bytes == 0 || batch.rows == 0) return;
  if (batch.parts.size() == 1) {
    std::memcpy(out, batch.parts[0].table, batch.rows * row_bytes);
    clear_padding(out, batch.rows, batch.bits);
    return;
  }
  for (std::size_t row = 0; row < batch.rows; ++row, out += row_bytes) {
    for (const Part& part : batch.parts) {
      std::uint8_t* next = out + part.offset / 8;
      const unsigned shift = part.offset % 8;
      std::uint64_t carry = shift == 0 ? 0 : *next;
      for (std::size_t i = 0; i < words_for(part.bits); ++i, next += 8) {
        const std::uint64_t word = row_word(part.row(row), part.bits, i);
        carry |= word << shift;
        std::memcpy(next, &carry, 8);
        carry = word >> 1 >> (63 - shift);
      }
      *next = static_cast<std::uint8_t>(carry);
    }
  }
}

std::string_view encode_b8(const Batch& batch, std::string& buffer) {
  const std::size_t size = batch.rows * packed_bytes(batch.bits);
  join(batch, with_room(buffer, size));
  return {buffer.data(), size};
}

std::string_view encode_ptb64(const Batch& batch, std::size_t held_rows,
                              std::vector<std::uint8_t>& joined, std::string& buffer) {
  const std::size_t row_bytes = packed_bytes(batch.bits);
  const std::size_t rows = held_rows + batch.rows;
  joined.resize(rows * row_bytes + kSlack);
  join(batch, joined.data() + held_rows * row_bytes);

  const std::size_t groups = batch.bits == 0 ? 0 : rows / kRowsPerWord;
  const std::size_t group_bytes = 8 * batch.bits;
  char* const out = with_room(buffer, groups * group_bytes);
  std::vector<std::uint64_t> columns(batch.bits);
  const std::uint8_t* next = joined.data();
  for (std::size_t group = 0; group < groups; ++group, next += kRowsPerWord * row_bytes) {
    rows_to_columns(next, kRowsPerWord, columns);
    std::memcpy(out + group * group_bytes, columns.data(), group_bytes);
  }
  std::memmove(joined.data(), next, rows % kRowsPerWord * row_bytes);
  return {out, groups * group_bytes};
}

void append_index(std::size_t index, std::string& out) {
  std::array<char, 20> digits{};
  const char* const end = std::to_chars(digits.data(), digits.data() + digits.size(), index).ptr;
  out.append(digits.data(), end - digits.data());
}

/// The zeros before each one, and before a one past the end. A byte of 255 ends with no one.
void append_r8(const Batch& batch, std::size_t row, std::string& out) {
  std::size_t next = 0;
  const auto run_to = [&](std::size_t one) {
    for (; one - next >= 255; next += 255) out += '\xFF';
    out += static_cast<char>(one - next);
    next = one + 1;
  };
  for (const Part& part : batch.parts) {
    part.for_each_one(row, [&](std::size_t column) { run_to(part.offset + column); });
  }
  run_to(batch.bits);
}

void append_hits(const Batch& batch, std::size_t row, std::string& out) {
  const std::size_t start = out.size();
  for (const Part& part : batch.parts) {
    part.for_each_one(row, [&](std::size_t column) {
      if (out.size() != start) out += ',';
      append_index(part.offset + column, out);
    });
  }
  out += '\n';
}

void append_dets(const Batch& batch, std::size_t row, std::string& out) {
  out += "shot";
  for (const Part& part : batch.parts) {
    part.for_each_one(row, [&](std::size_t column) {
      out += ' ';
      out += part.letter;
      append_index(column, out);
    });
  }
  out += '\n';
}

template <typename AppendRow>
std::string_view encode_sparse(const Batch& batch, AppendRow append_row, std::string& buffer) {
  buffer.clear();
  for (std::size_t row = 0; row < batch.rows; ++row) append_row(batch, row, buffer);
  return buffer;
}

}  // namespace

RowEncoder::RowEncoder(ResultFormat format, std::vector<RowSection> sections)
    : format_(format), sections_(std::move(sections)) {
  check_sections(sections_);
}

std::string_view RowEncoder::encode(std::size_t rows,
                                    std::span<const std::span<const std::uint8_t>> tables) {
  if (tables.size() != sections_.size()) {
    throw ArgumentError("got " + counted(tables.size(), "table") + " for " +
                        counted(sections_.size(), "section"));
  }
  Batch batch{rows, 0, {}};
  for (std::size_t i = 0; i < tables.size(); ++i) {
    const RowSection& section = sections_[i];
    check_table_size(std::string("section ") + section.letter, tables[i].size(), rows,
                     section.bits);
    if (section.bits == 0) continue;
    batch.parts.push_back({section.letter, section.bits, batch.bits, tables[i].data()});
    batch.bits += section.bits;
  }
  const std::size_t held_rows = rows_seen_ % kRowsPerWord;
  rows_seen_ += rows;
  switch (format_) {
    case ResultFormat::Text01:
      return encode_01(batch, bytes_);
    case ResultFormat::B8:
      return encode_b8(batch, bytes_);
    case ResultFormat::Ptb64:
      return encode_ptb64(batch, held_rows, joined_, bytes_);
    case ResultFormat::R8:
      return encode_sparse(batch, append_r8, bytes_);
    case ResultFormat::Hits:
      return encode_sparse(batch, append_hits, bytes_);
    case ResultFormat::Dets:
      break;
  }
  return encode_sparse(batch, append_dets, bytes_);
}

void RowEncoder::finish() const {
  check_row_count(format_, rows_seen_);
}

}  // namespace magicshot
