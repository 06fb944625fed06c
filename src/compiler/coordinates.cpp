#include "compiler/coordinates.h"

namespace magicshot::compiler {
namespace {

/// Makes `pauli`, which has an X part on `pair`, that pair's X. The pair keeps its Z, and every
/// other basis element that anticommutes with `pauli` is multiplied by that Z.
void make_x_of_pair(const Pauli& pauli, u32 pair, Coordinates::Rows& rows) {
  std::vector<u32> support;
  for (u32 i = 0; i < pauli.words().size(); ++i) {
    if (pauli.words()[i] != Pauli::Word{}) support.push_back(i);
  }
  for (Pauli& row : rows) {
    u64 crossings = 0;
    for (const u32 i : support) {
      crossings ^=
          (row.words()[i].x & pauli.words()[i].z) ^ (row.words()[i].z & pauli.words()[i].x);
    }
    const bool anticommutes = parity(crossings);
    const bool holds_pauli = row.x(pair);
    if (holds_pauli) {
      row *= pauli;
      if (anticommutes) row.multiply_by_power_of_i(2);  // it is divided out on the left
    }
    row.set(pair, holds_pauli, anticommutes);
  }
}

void swap_x_and_z(Pauli& row, u32 pair) {
  const bool x = row.x(pair);
  const bool z = row.z(pair);
  if (x != z) row.set(pair, z, x);
  if (x && z) row.multiply_by_power_of_i(2);
}

Coordinates::Flipped rows_with_x(const Coordinates::Rows& rows, u32 pair) {
  Coordinates::Flipped found;
  for (u32 i = 0; i < rows.size(); ++i) {
    if (rows[i].x(pair)) found.push_back(i);
  }
  return found;
}

}  // namespace

std::optional<u32> Coordinates::disturbed_pair(const Pauli& pauli) const {
  for (u32 i = 0; i < active_words_.size(); ++i) {
    const u64 disturbed = pauli.words()[i].x & ~active_words_[i];
    if (disturbed != 0) return i * 64 + std::countr_zero(disturbed);
  }
  return std::nullopt;
}

PauliMask Coordinates::on_amplitudes(const Pauli& pauli) const {
  PauliMask mask{0, 0, pauli.phase()};
  for (std::size_t bit = 0; bit < active_.size(); ++bit) {
    mask.x |= u64{pauli.x(active_[bit])} << bit;
    mask.z |= u64{pauli.z(active_[bit])} << bit;
  }
  return mask;
}

Coordinates::Flipped Coordinates::promote(const Pauli& axis, u32 pair, Rows& rows) {
  make_x_of_pair(axis, pair, rows);
  active_.push_back(pair);
  flip_bit(active_words_.data(), pair);
  return rows_with_x(rows, pair);
}

Coordinates::Flipped Coordinates::flip_coin(const Pauli& measured, u32 pair, Rows& rows) {
  make_x_of_pair(measured, pair, rows);
  Flipped flipped = rows_with_x(rows, pair);
  for (Pauli& row : rows) swap_x_and_z(row, pair);
  return flipped;
}

Coordinates::Flipped Coordinates::measure(const PauliMask& measured, Rows& rows) {
  Pauli pauli(pairs_);
  pauli.multiply_by_power_of_i(measured.phase);
  for (std::size_t bit = 0; bit < active_.size(); ++bit) {
    pauli.set(active_[bit], (measured.x >> bit & 1U) != 0, (measured.z >> bit & 1U) != 0);
  }
  const u32 pair = active_[pivot_of(measured)];
  active_.erase(active_.begin() + pivot_of(measured));
  flip_bit(active_words_.data(), pair);
  if (measured.x == 0) {
    swap_x_and_z(pauli, pair);
    for (Pauli& row : rows) swap_x_and_z(row, pair);
  }
  return flip_coin(pauli, pair, rows);
}

}  // namespace magicshot::compiler
