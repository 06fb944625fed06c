#include "support/expectations.h"

#include <algorithm>
#include <string>
#include <vector>

#include "support/statistics.h"

namespace magicshot::testing {
namespace {

std::string describe(const Shot& shot) {
  return "M=" + shot.measurements + " D=" + shot.detectors + " L=" + shot.observables;
}

void xor_into(std::string& bits, const std::string& other) {
  for (std::size_t i = 0; i < other.size(); ++i) bits[i] = bits[i] == other[i] ? '0' : '1';
}

}  // namespace

Distribution expected_rows(const Circuit& circuit, const CompileOptions& options,
                           std::span<const std::uint8_t> sweep_bits) {
  const Shot reference = options.normalize_syndromes ? likeliest_shot(circuit)
                                                     : Shot{"", text_of(options.expected_detectors),
                                                            text_of(options.expected_observables)};
  Distribution result;
  for (const auto& [raw, probability] : exact_distribution(circuit, sweep_bits)) {
    Shot shot = raw;
    xor_into(shot.detectors, reference.detectors);
    xor_into(shot.observables, reference.observables);
    bool kept = true;
    for (std::size_t d = 0; d < options.postselection_mask.size(); ++d) {
      if (options.postselection_mask[d] != 0 && shot.detectors[d] == '1') kept = false;
    }
    if (!options.outputs.measurements) shot.measurements.clear();
    if (!options.outputs.detectors) shot.detectors.clear();
    if (!options.outputs.observables) shot.observables.clear();
    if (kept) result[shot] += probability;
  }
  return result;
}

std::string text_of(std::span<const std::uint8_t> bits) {
  std::string text;
  for (const std::uint8_t bit : bits) text += static_cast<char>('0' + bit);
  return text;
}

std::size_t count_rows(const Rows& rows) {
  return std::max({rows.measurements.rows(), rows.detectors.rows(), rows.observables.rows(),
                   rows.exp_vals.rows()});
}

Shot shot_at(const Rows& rows, std::size_t row) {
  return {text_of(rows.measurements[row]), text_of(rows.detectors[row]),
          text_of(rows.observables[row])};
}

::testing::AssertionResult rows_follow(const Rows& rows, std::uint64_t shots,
                                       const Distribution& expected) {
  const std::size_t kept = count_rows(rows);
  std::map<Shot, std::uint64_t> counts;
  for (std::size_t row = 0; row < kept; ++row) ++counts[shot_at(rows, row)];

  std::vector<Cell> cells;
  double discarded_share = 1;
  for (const auto& [shot, probability] : expected) {
    cells.push_back({describe(shot), counts[shot], probability});
    counts.erase(shot);
    discarded_share -= probability;
  }
  for (const auto& [shot, count] : counts) cells.push_back({describe(shot), count, 0});
  cells.push_back({"discarded", shots - kept, std::max(discarded_share, 0.0)});
  return counts_follow(cells);
}

::testing::AssertionResult totals_follow(const Totals& totals, const Distribution& expected) {
  std::vector<Cell> cells = {{"passed_shots", totals.passed_shots, 0},
                             {"logical_errors", totals.logical_errors, 0}};
  for (std::size_t i = 0; i < totals.observable_ones.size(); ++i) {
    cells.push_back({"observable_ones[" + std::to_string(i) + "]", totals.observable_ones[i], 0});
  }
  for (const auto& [shot, probability] : expected) {
    if (shot.observables.size() != totals.observable_ones.size()) {
      return ::testing::AssertionFailure()
             << totals.observable_ones.size() << " observables, not " << shot.observables.size();
    }
    cells[0].probability += probability;
    if (shot.observables.find('1') != std::string::npos) cells[1].probability += probability;
    for (std::size_t i = 0; i < shot.observables.size(); ++i) {
      if (shot.observables[i] == '1') cells[2 + i].probability += probability;
    }
  }
  for (const Cell& cell : cells) {
    auto result = count_follows(cell.count, totals.total_shots, cell.probability);
    if (!result) return result << " for " << cell.name;
  }
  return ::testing::AssertionSuccess();
}

}  // namespace magicshot::testing
