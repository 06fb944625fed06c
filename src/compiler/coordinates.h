// The basis in which the state is simple.
//
// The basis is a list of pairs (X, Z). A *dormant* pair is in the state |0>, and an *active* pair
// is one index bit of the amplitudes. The caller's Paulis, the *rows*, are written in this basis,
// and each change of basis rewrites them all.
//
// Outcomes and signs are unknown when compiling, so each step below acts as if they were 0, and
// reports the rows whose sign a 1 would flip.
#pragma once

#include <optional>
#include <vector>

#include "compiler/pauli.h"

namespace magicshot::compiler {

class Coordinates {
 public:
  /// The most active pairs that a PauliMask can speak of.
  static constexpr std::size_t kMaxWidth = 63;
  using Rows = std::vector<Pauli>;
  using Flipped = std::vector<u32>;

  /// All dormant.
  explicit Coordinates(std::size_t pairs) : pairs_(pairs), active_words_(words_for(pairs)) {}

  [[nodiscard]] std::size_t width() const { return active_.size(); }

  /// A dormant pair whose Z anticommutes with the Pauli, if there is one.
  [[nodiscard]] std::optional<u32> disturbed_pair(const Pauli& pauli) const;
  /// What a Pauli that disturbs no dormant pair does to the amplitudes.
  [[nodiscard]] PauliMask on_amplitudes(const Pauli& pauli) const;

  /// For a rotation about `axis`, which disturbs `pair`: the axis becomes that pair's X, and the
  /// pair the highest index bit. Negating the axis is then the same as applying the pair's Z.
  Flipped promote(const Pauli& axis, u32 pair, Rows& rows);
  /// For a measurement of `measured`, which disturbs `pair` and so is a fair coin.
  static Flipped flip_coin(const Pauli& measured, u32 pair, Rows& rows);
  /// For a measurement on the amplitudes; the pair of pivot_of(measured) becomes dormant.
  Flipped measure(const PauliMask& measured, Rows& rows);

 private:
  std::size_t pairs_;
  /// By index bit.
  std::vector<u32> active_;
  std::vector<u64> active_words_;
};

/// The index bit that a measurement removes.
inline u32 pivot_of(const PauliMask& measured) {
  return std::bit_width(measured.x != 0 ? measured.x : measured.z) - 1;
}

}  // namespace magicshot::compiler
