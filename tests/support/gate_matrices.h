// The reference simulator's own matrices. They are looked up by name, and share nothing with the
// rotations in the gate table.
#pragma once

#include <complex>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

namespace magicshot::testing {

using Complex = std::complex<double>;

/// A square matrix. A gate's first target is the leading bit of its row and column numbers.
struct Matrix {
  std::size_t size = 0;
  std::vector<Complex> entries;

  [[nodiscard]] Complex at(std::size_t row, std::size_t column) const {
    return entries[row * size + column];
  }
};

/// The unitary gate with this name, up to a global phase.
Matrix gate_matrix(std::string_view name, std::span<const double> arguments = {});

/// For a gate that applies its second Pauli where its first is -1, those two; otherwise empty.
std::string_view controlled_paulis(std::string_view name);

}  // namespace magicshot::testing
