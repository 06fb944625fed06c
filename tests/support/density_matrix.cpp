#include "support/density_matrix.h"

#include <bit>
#include <utility>

namespace magicshot::testing {
namespace {

double parity_sign(std::size_t bits) {
  return std::popcount(bits) % 2 == 0 ? 1 : -1;
}

}  // namespace

void PauliProduct::multiply(char letter, unsigned qubit) {
  const std::size_t bit = std::size_t{1} << qubit;
  if (letter == 'X' || letter == 'Y') {
    phase *= parity_sign(z & bit);
    x ^= bit;
  }
  if (letter == 'Z' || letter == 'Y') z ^= bit;
  if (letter == 'Y') phase *= Complex(0, 1);
}

bool PauliProduct::is_negative() const {
  return (phase / std::pow(Complex(0, 1), std::popcount(x & z))).real() < 0;
}

DensityMatrix::DensityMatrix(std::size_t qubits)
    : size_(std::size_t{1} << qubits), entries_(size_ * size_) {
  entries_[0] = 1;
}

// Both forms of apply() use K·ρ·K† = K·(K·ρ)†, which holds because ρ is Hermitian.
void DensityMatrix::apply(const Matrix& gate, std::span<const unsigned> qubits) {
  std::vector<std::size_t> offsets = {0};
  for (const unsigned qubit : qubits) {
    for (const std::size_t offset : std::exchange(offsets, {})) {
      offsets.insert(offsets.end(), {offset, offset | std::size_t{1} << qubit});
    }
  }
  for (int side = 0; side < 2; ++side) {
    const auto old = std::exchange(entries_, std::vector<Complex>(size_ * size_));
    for (std::size_t base = 0; base < size_; ++base) {
      if ((base & offsets.back()) != 0) continue;
      for (std::size_t entry = 0; entry < gate.entries.size(); ++entry) {
        const Complex factor = gate.entries[entry];
        if (factor == 0.0) continue;
        const std::size_t to = (base | offsets[entry / gate.size]) * size_;
        const std::size_t from = (base | offsets[entry % gate.size]) * size_;
        for (std::size_t c = 0; c < size_; ++c) entries_[to + c] += factor * old[from + c];
      }
    }
    adjoin();
  }
}

void DensityMatrix::apply(Complex a, Complex b, const PauliProduct& pauli) {
  for (int side = 0; side < 2; ++side) {
    const auto old = entries_;
    for (std::size_t from = 0; from < size_; ++from) {
      const Complex factor = b * pauli.phase * parity_sign(from & pauli.z);
      const std::size_t to = from ^ pauli.x;
      for (std::size_t c = 0; c < size_; ++c) {
        entries_[to * size_ + c] = a * old[to * size_ + c] + factor * old[from * size_ + c];
      }
    }
    adjoin();
  }
}

void DensityMatrix::add(const DensityMatrix& other, double weight, const PauliProduct& pauli) {
  std::vector<double> signs(size_);
  for (std::size_t r = 0; r < size_; ++r) signs[r] = parity_sign(r & pauli.z);
  for (std::size_t r = 0; r < size_; ++r) {
    for (std::size_t c = 0; c < size_; ++c) {
      entries_[(r ^ pauli.x) * size_ + (c ^ pauli.x)] +=
          weight * signs[r] * signs[c] * other.entries_[r * size_ + c];
    }
  }
}

void DensityMatrix::scale(double factor) {
  for (Complex& entry : entries_) entry *= factor;
}

double DensityMatrix::trace(const PauliProduct& pauli) const {
  Complex sum = 0;
  for (std::size_t r = 0; r < size_; ++r) {
    sum += parity_sign(r & pauli.z) * entries_[r * size_ + (r ^ pauli.x)];
  }
  return (pauli.phase * sum).real();
}

void DensityMatrix::adjoin() {
  for (std::size_t r = 0; r < size_; ++r) {
    for (std::size_t c = 0; c < r; ++c) std::swap(entries_[r * size_ + c], entries_[c * size_ + r]);
  }
  for (Complex& entry : entries_) entry = std::conj(entry);
}

}  // namespace magicshot::testing
