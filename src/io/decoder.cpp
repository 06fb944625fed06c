#include <utility>

#include "circuit/scanner.h"
#include "circuit/text.h"
#include "io/packed_rows.h"
#include "magicshot/errors.h"
#include "magicshot/formats.h"

namespace magicshot {
namespace {

bool is_text(ResultFormat format) {
  return format == ResultFormat::Text01 || format == ResultFormat::Hits ||
         format == ResultFormat::Dets;
}

void flip(std::uint8_t* row, std::size_t column) {
  row[column / 8] ^= 1U << (column % 8);
}

/// Reads the whole rows at the front of some data.
class Reader {
 public:
  Reader(ResultFormat format, std::span<const RowSection> sections, std::uint64_t& done)
      : format_(format), sections_(sections), done_(done) {
    for (const RowSection& section : sections) bits_ += section.bits;
  }

  /// Leaves in `data` what is not yet a whole row.
  PackedRows read(std::string_view& data) && {
    if (is_text(format_)) {
      read_lines(data);
    } else if (format_ == ResultFormat::R8) {
      read_r8(data);
    } else if (bits_ == 0) {
      if (!data.empty()) fail("there is data, but a row has no bits");
    } else if (format_ == ResultFormat::B8) {
      read_b8(data);
    } else {
      read_ptb64(data);
    }
    return std::move(out_);
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw ArgumentError((is_text(format_) ? "line " : "row ") + std::to_string(done_ + 1) +
                        " of the shot data: " + cause + "; check the format, and that " +
                        counted(bits_, "bit") + " in a row is right");
  }

 private:
  /// Rows of zeros.
  std::uint8_t* add_rows(std::size_t count) {
    const std::size_t start = out_.bytes.size();
    out_.bytes.resize(start + count * packed_bytes(bits_));
    out_.rows += count;
    return out_.bytes.data() + start;
  }

  void read_b8(std::string_view& data) {
    const std::size_t row_bytes = packed_bytes(bits_);
    const std::size_t rows = data.size() / row_bytes;
    if (rows == 0) return;
    std::uint8_t* const table = add_rows(rows);
    std::memcpy(table, data.data(), rows * row_bytes);
    data.remove_prefix(rows * row_bytes);
    clear_padding(table, rows, bits_);
    done_ += rows;
  }

  void read_ptb64(std::string_view& data) {
    const std::size_t group_bytes = 8 * bits_;
    std::vector<std::uint64_t> columns;
    for (; data.size() >= group_bytes; data.remove_prefix(group_bytes), done_ += kRowsPerWord) {
      columns.resize(bits_);
      std::memcpy(columns.data(), data.data(), group_bytes);
      columns_to_rows(columns, kRowsPerWord, add_rows(kRowsPerWord));
    }
  }

  void read_r8(std::string_view& data) {
    std::vector<std::size_t> ones;
    std::size_t column = 0;
    for (std::string_view rest = data; !rest.empty();) {
      const auto zeros = static_cast<std::uint8_t>(rest.front());
      rest.remove_prefix(1);
      column += zeros;
      if (column > bits_) fail("a run of zeros passes the end of the row");
      if (zeros == 255) continue;
      if (column < bits_) {
        ones.push_back(column++);
        continue;
      }
      std::uint8_t* const row = add_rows(1);
      for (const std::size_t one : ones) flip(row, one);
      ones.clear();
      column = 0;
      data = rest;
      ++done_;
    }
  }

  void read_lines(std::string_view& data) {
    for (std::size_t end = data.find('\n'); end != std::string_view::npos; end = data.find('\n')) {
      read_line(data.substr(0, end));
      data.remove_prefix(end + 1);
      ++done_;
    }
  }

  void read_line(std::string_view line) {
    if (done_ == 0 && line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
    if (done_ == 0 && (line.starts_with("\xFF\xFE") || line.starts_with("\xFE\xFF"))) {
      fail("it is UTF-16, as PowerShell's '>' writes; save it as UTF-8");
    }
    line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
    if (format_ == ResultFormat::Text01) {
      read_01(line);
    } else if (format_ == ResultFormat::Hits) {
      read_hits(Scanner(line));
    } else {
      read_dets(Scanner(line));
    }
  }

  void read_01(std::string_view line) {
    if (line.empty() && bits_ != 0) return;
    constexpr std::uint64_t kLowBits = 0x0101010101010101;
    constexpr std::uint64_t kZeros = kLowBits * '0';
    constexpr std::uint64_t kGatherLowBits = 0x0102040810204080;
    std::uint64_t strays = 0;
    if (line.size() == bits_) {
      std::uint8_t* row = add_rows(1);
      const auto pack = [&](std::size_t column, std::size_t count) {
        std::uint64_t digits = kZeros;
        std::memcpy(&digits, &line[column], count);
        strays |= (digits & ~kLowBits) ^ kZeros;
        *row++ = static_cast<std::uint8_t>((digits & kLowBits) * kGatherLowBits >> 56);
      };
      for (std::size_t column = 0; column + 8 <= bits_; column += 8) pack(column, 8);
      if (bits_ % 8 != 0) pack(bits_ - bits_ % 8, bits_ % 8);
      if (strays == 0) return;
    }
    const std::size_t stray = line.find_first_not_of("01");
    fail(stray == std::string_view::npos
             ? "it has " + counted(line.size(), "bit")
             : "expected only 0 and 1, but found " + quote(line.substr(stray)));
  }

  std::size_t take_index(Scanner& in, std::size_t count) const {
    const Scanner before = in;
    const std::optional<std::uint64_t> index = in.take_integer();
    if (!index || *index >= count) {
      fail("expected an index below " + std::to_string(count) + ", but found " + before.found());
    }
    in.skip_blanks();
    return *index;
  }

  /// As in Stim, an index that is given twice cancels.
  void read_hits(Scanner in) {
    std::uint8_t* const row = add_rows(1);
    if (in.at_end()) return;
    do {
      in.skip_blanks();
      flip(row, take_index(in, bits_));
    } while (in.take(','));
    if (!in.at_end()) fail("expected a comma, but found " + in.found());
  }

  /// As in Stim, an index that is given twice is set once.
  void read_dets(Scanner in) {
    if (in.at_end()) return;
    in.skip_blanks();
    if (!in.take("shot")) fail("expected 'shot', but found " + in.found());
    in.skip_blanks();
    std::uint8_t* const row = add_rows(1);
    while (!in.at_end()) {
      std::size_t column = 0;
      std::span<const RowSection> rest = sections_;
      for (; !rest.empty() && !in.take(rest[0].letter); rest = rest.subspan(1)) {
        column += rest[0].bits;
      }
      if (rest.empty()) fail("a row has no column such as " + in.found());
      column += take_index(in, rest[0].bits);
      row[column / 8] |= 1U << (column % 8);
    }
  }

  ResultFormat format_;
  std::span<const RowSection> sections_;
  std::size_t bits_ = 0;
  std::uint64_t& done_;
  PackedRows out_;
};

}  // namespace

RowDecoder::RowDecoder(ResultFormat format, std::vector<RowSection> sections)
    : format_(format), sections_(std::move(sections)) {
  check_sections(sections_);
}

PackedRows RowDecoder::decode(std::string_view bytes) {
  pending_ += bytes;
  std::string_view rest = pending_;
  PackedRows rows = Reader(format_, sections_, done_).read(rest);
  pending_.erase(0, pending_.size() - rest.size());
  return rows;
}

PackedRows RowDecoder::finish() {
  if (pending_.empty()) return {};
  if (is_text(format_)) return decode("\n");
  Reader(format_, sections_, done_)
      .fail("the data ends inside it, with " + counted(pending_.size(), "byte") + " left over");
}

}  // namespace magicshot
