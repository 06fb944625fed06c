// Stim's six result formats, and detectors from measurements that were taken elsewhere.
//
// Rows in memory are always packed: eight bits a byte, lowest first, each row padded to a byte.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "magicshot/circuit.h"

namespace magicshot {

enum class ResultFormat : std::uint8_t { Text01, B8, R8, Ptb64, Hits, Dets };

/// From "01", "b8", "r8", "ptb64", "hits" or "dets"; throws ArgumentError.
ResultFormat result_format_named(std::string_view name);

/// Throws ArgumentError if the format cannot hold this many rows: ptb64 takes them 64 at a time.
void check_row_count(ResultFormat format, std::uint64_t rows);

/// Columns of one kind. A row in a file is its sections one after another, with no padding.
struct RowSection {
  /// What the dets format calls them: 'M', 'D' or 'L'.
  char letter = 'M';
  std::uint64_t bits = 0;
};

/// Turns rows into the bytes of a file, a batch at a time.
class RowEncoder {
 public:
  RowEncoder(ResultFormat format, std::vector<RowSection> sections);

  /// Takes one table of packed rows for each section, whose padding bits are ignored. The bytes
  /// are valid until the next call. For ptb64, rows are held back until there are 64.
  std::string_view encode(std::size_t rows, std::span<const std::span<const std::uint8_t>> tables);
  /// Throws ArgumentError if rows are still held back.
  void finish() const;

 private:
  ResultFormat format_;
  std::vector<RowSection> sections_;
  std::uint64_t rows_seen_ = 0;
  /// Rows with their sections joined; between calls, those held back.
  std::vector<std::uint8_t> joined_;
  std::string bytes_;
};

struct PackedRows {
  std::size_t rows = 0;
  std::vector<std::uint8_t> bytes;
};

/// Turns the bytes of a file into rows with their sections joined, a piece at a time. Malformed
/// data throws an ArgumentError that names the row.
class RowDecoder {
 public:
  RowDecoder(ResultFormat format, std::vector<RowSection> sections);

  /// The rows that these bytes complete. Pieces may end anywhere.
  PackedRows decode(std::string_view bytes);
  /// A last line that has no line end, if there is one. Throws if the data ends inside a row.
  PackedRows finish();

 private:
  ResultFormat format_;
  std::vector<RowSection> sections_;
  /// Rows of a binary format, or lines of text, that have been read.
  std::uint64_t done_ = 0;
  std::string pending_;
};

/// Computes a circuit's detectors and observables from its measurement records.
class MeasurementConverter {
 public:
  /// The expected parities, one to a byte, are XORed into every row: empty for raw parities, and
  /// those of reference_sample() for Stim's. Throws a CircuitError if READOUT_NOISE changes a
  /// record after a parity has read it, since the final records then do not decide the parity.
  explicit MeasurementConverter(const Circuit& circuit,
                                std::span<const std::uint8_t> expected_detectors = {},
                                std::span<const std::uint8_t> expected_observables = {},
                                const Progress& progress = {});

  [[nodiscard]] std::uint64_t num_measurements() const;
  [[nodiscard]] std::uint64_t num_sweep_bits() const;
  [[nodiscard]] std::uint64_t num_detectors() const;
  [[nodiscard]] std::uint64_t num_observables() const;

  /// Each table holds `rows` packed rows; `sweep_bits` may be empty. As in Stim, the flips that a
  /// shot's sweep bits cause are taken out. A set sweep bit whose effect is more than flips, as
  /// when its Pauli reverses a T gate, throws ArgumentError.
  void convert(std::size_t rows, std::span<const std::uint8_t> measurements,
               std::span<const std::uint8_t> sweep_bits, std::span<std::uint8_t> detectors,
               std::span<std::uint8_t> observables) const;

 private:
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace magicshot
