#include "backends/cpu/piece_walker.h"

#include <algorithm>
#include <cstring>

namespace magicshot::cpu {
namespace {

/// What all the tables together may lose to lanes before any gives way.
constexpr double kLearningSeconds = 0.02;
/// The share of the time in lanes that goes to trying again. A table that has room gets better;
/// any other way may only have been unlucky.
constexpr double kRetryShareOfGrowing = 1.0 / 8;
constexpr double kRetryShare = 1.0 / 64;

/// Runs folds from frames of one length to frames of another.
void fold_frames(std::span<const Fold> folds, std::span<const u32> shots, const u64* sources,
                 std::size_t source_words, u64* targets, std::size_t target_words) {
  for (const Fold fold : folds) {
    for (const std::size_t shot : shots)
      targets[shot * target_words + fold.target] ^=
          fold.of(sources[shot * source_words + fold.source]);
  }
}

void drop_rejected(Batch& batch, std::span<const WordMask> postselected) {
  u32 kept = 0;
  for (const u32 shot : std::span(batch.live).first(batch.num_live)) {
    u64 set = 0;
    for (const WordMask& mask : postselected) set |= batch.frame(shot)[mask.word] & mask.bits;
    batch.live[kept] = shot;
    kept += set == 0 ? 1 : 0;
  }
  batch.num_live = kept;
}

}  // namespace

TableWalker::Policy table_policy(const Plan& plan, std::size_t budget_bytes) {
  constexpr u32 kWidestKeptAlways = 8;
  if (plan.peak_width <= kWidestKeptAlways) return {budget_bytes, 4, 4, true};
  return {budget_bytes, 1, 2, false};
}

PieceWalker::PieceWalker(const PreparedPlan& prepared, const Options& options,
                         InterruptPoller& poller)
    : pieces_(prepared.pieces),
      tree_(prepared, options.threads_in_state, poller),
      lanes_(prepared, poller),
      allowance_(kLearningSeconds /
                 static_cast<double>(std::max<std::size_t>(1, pieces_.tables.size()))) {
  for (const TablePlan& table : pieces_.tables) {
    tables_.push_back(std::make_unique<TableWalker>(
        table.actions,
        table_policy(table.actions.plan, options.table_bytes / pieces_.tables.size()), poller));
  }
  debts_.assign(tables_.size(), -allowance_);
  debts_.resize(tables_.size() + pieces_.list.size());
}

void PieceWalker::walk(Batch& batch) {
  for (std::size_t index = 0; index < pieces_.list.size() && batch.num_live > 0; ++index) {
    const Piece& piece = pieces_.list[index];
    walk_piece(batch, index);
    if (!piece.postselected.empty() && index + 1 < pieces_.list.size())
      drop_rejected(batch, piece.postselected);
  }
}

void PieceWalker::walk_piece(Batch& batch, std::size_t index) {
  const std::optional<QuietRun>& quiet = pieces_.list[index].quiet;
  if (!quiet) return walk_loud_shots(batch, index);
  const u32 count = batch.num_live;
  all_live_.resize(batch.live.size());
  all_live_.swap(batch.live);
  batch.num_live =
      quiet->finish_quiet_shots(batch, std::span(all_live_).first(count), batch.live.data());
  if (batch.num_live > 0) walk_loud_shots(batch, index);
  all_live_.swap(batch.live);
  batch.num_live = count;
}

void PieceWalker::walk_loud_shots(Batch& batch, std::size_t index) {
  const Piece& piece = pieces_.list[index];
  double& debt = debts_[piece.table ? piece.table->table : tables_.size() + index];
  if (!piece.lanes) {
    walk_shared(batch, piece);
  } else if (const double price = piece.lanes->seconds(batch.num_live);
             piece.only_lanes || debt > 0) {
    lanes_.walk(batch, piece);
    const bool is_growing = piece.table && tables_[piece.table->table]->has_room();
    debt -= (is_growing ? kRetryShareOfGrowing : kRetryShare) * price;
  } else {
    debt = std::max(debt + walk_shared(batch, piece) - price, -allowance_);
  }
}

double PieceWalker::walk_shared(Batch& batch, const Piece& piece) {
  if (!piece.table) return tree_.walk(batch, piece);
  TableWalker& table = *tables_[piece.table->table];
  return pieces_.tables[piece.table->table].excerpt ? walk_excerpt(batch, *piece.table, table)
                                                    : table.walk(batch, 0);
}

double PieceWalker::walk_excerpt(Batch& batch, const TableUse& use, TableWalker& table) {
  chunk_.seed = batch.seed;
  chunk_.words = pieces_.tables[use.table].excerpt->layout.words;
  chunk_.make_room(kChunkShots);
  chunk_.live.resize(kChunkShots + kRandomStep);
  double seconds = 0;
  for (auto rest = std::span(batch.live).first(batch.num_live); !rest.empty();
       rest = rest.subspan(chunk_.num_live)) {
    const u32 first = rest.front();
    chunk_.first_shot = batch.first_shot + first;
    chunk_.num_live =
        static_cast<u32>(std::ranges::lower_bound(rest, first + kChunkShots) - rest.begin());
    const std::span<u32> shots = std::span(chunk_.live).first(chunk_.num_live);
    for (std::size_t i = 0; i < shots.size(); ++i) shots[i] = rest[i] - first;
    chunk_.shots = shots.back() + 1;

    u64* const own = chunk_.frames.data();
    u64* const whole = batch.frame(first);
    std::memset(own, 0, sizeof(u64) * chunk_.shots * chunk_.words);
    fold_frames(use.place.inward, shots, whole, batch.words, own, chunk_.words);
    fold_frames(use.place.outward_before, shots, own, chunk_.words, whole, batch.words);
    seconds += table.walk(chunk_, use.place.first_draw);
    fold_frames(use.place.outward, shots, own, chunk_.words, whole, batch.words);
  }
  return seconds;
}

}  // namespace magicshot::cpu
