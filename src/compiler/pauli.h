#pragma once

#include <bit>
#include <vector>

#include "base/bits.h"
#include "portable/records.h"

namespace magicshot::compiler {

inline bool anticommute(const PauliMask& a, const PauliMask& b) {
  return parity((a.x & b.z) ^ (a.z & b.x));
}

inline PauliMask operator*(const PauliMask& a, const PauliMask& b) {
  return {a.x ^ b.x, a.z ^ b.z, (a.phase + b.phase + (parity(a.z & b.x) ? 2 : 0)) % 4};
}

/// i^phase · X^x · Z^z on any number of qubits.
class Pauli {
 public:
  Pauli() = default;
  /// The identity.
  explicit Pauli(std::size_t qubits) : words_(words_for(qubits)) {}

  static Pauli x_on(std::size_t qubits, u32 qubit) {
    Pauli pauli(qubits);
    pauli.set(qubit, true, false);
    return pauli;
  }
  static Pauli z_on(std::size_t qubits, u32 qubit) {
    Pauli pauli(qubits);
    pauli.set(qubit, false, true);
    return pauli;
  }

  [[nodiscard]] bool x(u32 qubit) const { return get_bit(&words_[qubit / 64].x, qubit % 64); }
  [[nodiscard]] bool z(u32 qubit) const { return get_bit(&words_[qubit / 64].z, qubit % 64); }
  void set(u32 qubit, bool x_part, bool z_part) {
    flip_bit(&words_[qubit / 64].x, qubit % 64, x_part != x(qubit));
    flip_bit(&words_[qubit / 64].z, qubit % 64, z_part != z(qubit));
  }

  [[nodiscard]] u32 phase() const { return phase_; }
  void multiply_by_power_of_i(u32 power) { phase_ = (phase_ + power) % 4; }

  /// Multiplies by `right`, on the right.
  Pauli& operator*=(const Pauli& right) {
    u64 crossings = 0;
    for (std::size_t i = 0; i < words_.size(); ++i) {
      crossings ^= words_[i].z & right.words_[i].x;
      words_[i].x ^= right.words_[i].x;
      words_[i].z ^= right.words_[i].z;
    }
    multiply_by_power_of_i(right.phase_ + (parity(crossings) ? 2 : 0));
    return *this;
  }

  struct Word {
    u64 x = 0;
    u64 z = 0;
    friend bool operator==(const Word&, const Word&) = default;
  };
  [[nodiscard]] const std::vector<Word>& words() const { return words_; }

  friend bool anticommute(const Pauli& a, const Pauli& b) {
    u64 crossings = 0;
    for (std::size_t i = 0; i < a.words_.size(); ++i) {
      crossings ^= (a.words_[i].x & b.words_[i].z) ^ (a.words_[i].z & b.words_[i].x);
    }
    return parity(crossings);
  }

 private:
  std::vector<Word> words_;
  u32 phase_ = 0;
};

}  // namespace magicshot::compiler
