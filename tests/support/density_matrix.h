#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "support/gate_matrices.h"

namespace magicshot::testing {

/// The operator phase·X^x·Z^z, where x and z are masks of qubits.
struct PauliProduct {
  std::size_t x = 0;
  std::size_t z = 0;
  Complex phase = 1;

  /// Multiplies on the right by I, X, Y or Z.
  void multiply(char letter, unsigned qubit);
  /// Whether a Hermitian product is minus, and not plus, a string of letters.
  [[nodiscard]] bool is_negative() const;
};

/// A mixed state of a few qubits. It is never normalised: its trace is its probability.
class DensityMatrix {
 public:
  /// All qubits in |0>.
  explicit DensityMatrix(std::size_t qubits);

  void apply(const Matrix& gate, std::span<const unsigned> qubits);
  /// Replaces ρ by K·ρ·K†, where K = a + b·P.
  void apply(Complex a, Complex b, const PauliProduct& pauli);
  /// Adds weight·P·other·P†.
  void add(const DensityMatrix& other, double weight = 1, const PauliProduct& pauli = {});
  void scale(double factor);

  /// The trace of P·ρ, for a Hermitian P.
  [[nodiscard]] double trace(const PauliProduct& pauli = {}) const;

 private:
  /// Replaces ρ by its conjugate transpose.
  void adjoin();

  std::size_t size_;
  std::vector<Complex> entries_;
};

}  // namespace magicshot::testing
