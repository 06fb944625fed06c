// The arithmetic on amplitudes, written once: on a tile that one thread holds in registers.
//
// A Pauli pairs register j with k = j ^ x. With s the sign of j, (P·a)[k] = w·s·a[j] and
// (P·a)[j] = conj(w)·s·a[k], where w is i for an odd form and 1 for an even one.
#pragma once

#include "gpu/kernels/arguments.h"
#include "gpu/kernels/prelude.h"

namespace magicshot::gpu {

template <typename Real>
struct alignas(2 * sizeof(Real)) Complex {
  Real re;
  Real im;
};

/// One shot's amplitudes, wherever they are. Threads that each own a shot interleave theirs.
template <typename Real>
struct Amplitudes {
  Complex<Real>* first;
  u32 stride;

  [[nodiscard]] MS_DEVICE Complex<Real>& at(u32 address) const {
    return first[u64{address} * stride];
  }
};

/// Negates by the lowest bit of `sign`. It takes the integer units, as the others are the limit.
MS_DEVICE double with_sign(double value, u32 sign) {
  return from_bits(bits_of(value) ^ u64{sign << 31} << 32);
}
MS_DEVICE float with_sign(float value, u32 sign) {
  return from_bits(bits_of(value) ^ sign << 31);
}

/// Where `Zeros` is given, registers with any of those bits are known to hold 0 and cost nothing.
template <typename Real, u32 Bits>
class Tile {
 public:
  static constexpr u32 kSize = 1U << Bits;

  MS_DEVICE Tile(const Sweep& sweep, const Amplitudes<Real>& amplitudes, u32 base,
                 const Branch& branch)
      : base_(base) {
    const bool fresh = sweep.opening == Opening::Fresh;
    if (!fresh && (sweep.unloaded & (kSize - 1)) == 0) {
      MS_UNROLL
      for (u32 i = 0; i < kSize; ++i) a_[i] = amplitudes.at(address(sweep, i));
    } else {
      MS_UNROLL
      for (u32 i = 0; i < kSize; ++i) {
        a_[i] = {i == 0 ? Real{1} : Real{0}, 0};
        if (!fresh && (i & sweep.unloaded) == 0) a_[i] = amplitudes.at(address(sweep, i));
      }
    }
    if (sweep.opening == Opening::Collapse) {
      collapse(sweep.collapsed, branch);
    } else if (sweep.scale != 1) {
      MS_UNROLL
      for (u32 i = 0; i < kSize; ++i) a_[i] = times(static_cast<Real>(sweep.scale), a_[i]);
    }
  }

  MS_DEVICE void store(const Sweep& sweep, const Amplitudes<Real>& amplitudes) const {
    MS_UNROLL
    for (u32 i = 0; i < kSize; ++i) {
      if ((i & sweep.unstored) == 0) amplitudes.at(address(sweep, i)) = a_[i];
    }
  }

  /// Multiplies by 1 - i·tangent·P.
  template <u32 Form, u32 Zeros = 0>
  MS_DEVICE void turn(const TilePauli& pauli, double tangent, bool negated) {
    constexpr u32 kFlips = Form / 2;
    const Real turned = with_sign(static_cast<Real>(tangent), base_sign(pauli) ^ (negated ? 1 : 0));
    MS_UNROLL
    for (u32 j = 0; j < kSize; ++j) {
      if ((j & (lowest_bit(kFlips) | Zeros)) != 0) continue;
      const Real t = with_sign(turned, register_sign(pauli, j));
      const Complex<Real> here = a_[j];
      const Complex<Real> there = a_[j ^ kFlips];
      if constexpr ((kFlips & Zeros) != 0) {
        a_[j ^ kFlips] = times(t, times_minus_i(here));
      } else if constexpr (Form % 2 == 0) {
        a_[j] = plus_times(here, t, times_minus_i(there));
        if constexpr (kFlips != 0) a_[j ^ kFlips] = plus_times(there, t, times_minus_i(here));
      } else {
        a_[j] = plus_times(here, -t, there);
        a_[j ^ kFlips] = plus_times(there, t, here);
      }
    }
  }

  /// Each weight is a sum of its own squares, so that a rare branch keeps its digits.
  template <u32 Form, u32 Zeros = 0>
  [[nodiscard]] MS_DEVICE BranchWeights weigh(const TilePauli& pauli) const {
    constexpr u32 kFlips = Form / 2;
    double zero = 0;
    double one = 0;
    MS_UNROLL
    for (u32 j = 0; j < kSize; ++j) {
      if ((j & (lowest_bit(kFlips) | Zeros)) != 0) continue;
      if constexpr (kFlips == 0) {
        if ((register_sign(pauli, j) & 1U) != 0) {
          one = plus_norm(one, a_[j]);
        } else {
          zero = plus_norm(zero, a_[j]);
        }
      } else {
        const Real sign = with_sign(Real{1}, register_sign(pauli, j));
        const Complex<Real> image = Form % 2 == 0 ? a_[j ^ kFlips] : times_minus_i(a_[j ^ kFlips]);
        zero = plus_norm(zero, plus_times(a_[j], sign, image));
        one = plus_norm(one, plus_times(a_[j], -sign, image));
      }
    }
    return (base_sign(pauli) & 1U) != 0 ? BranchWeights{one, zero} : BranchWeights{zero, one};
  }

 private:
  /// Keeps the branch in the even registers, and leaves zeros in the odd ones.
  MS_DEVICE void collapse(const TilePauli& pauli, const Branch& branch) {
    const auto scale = static_cast<Real>(branch.scale);
    const u32 flipped = base_sign(pauli) ^ (branch.outcome ? 1 : 0);
    if (pauli.form == 0) {
      keep_half([&](Complex<Real> even, Complex<Real> odd, u32 j) MS_INLINED {
        const bool take_odd = ((flipped ^ register_sign(pauli, j)) & 1U) != 0;
        return times(scale, {take_odd ? odd.re : even.re, take_odd ? odd.im : even.im});
      });
      return;
    }
    const auto project = [&](Complex<Real> even, Complex<Real> image, u32 j) MS_INLINED {
      return plus_times(times(scale, even), with_sign(scale, flipped ^ register_sign(pauli, j)),
                        image);
    };
    if (pauli.form % 2 == 0) {
      keep_half(project);
    } else {
      keep_half([&](Complex<Real> even, Complex<Real> odd, u32 j)
                    MS_INLINED { return project(even, times_minus_i(odd), j); });
    }
  }

  template <typename Keep>
  MS_DEVICE void keep_half(Keep keep) {
    MS_UNROLL
    for (u32 j = 0; j + 1 < kSize; j += 2) {
      a_[j] = keep(a_[j], a_[j + 1], j);
      a_[j + 1] = {0, 0};
    }
  }

  [[nodiscard]] MS_DEVICE u32 address(const Sweep& sweep, u32 index) const {
    u32 sum = base_;
    MS_UNROLL
    for (u32 bit = 0; bit < Bits; ++bit) {
      if ((index >> bit & 1U) != 0) sum ^= sweep.register_addresses[bit];
    }
    return sum;
  }

  // A sign is the lowest bit of these.
  [[nodiscard]] MS_DEVICE u32 base_sign(const TilePauli& pauli) const {
    return popcount(pauli.z & base_);
  }
  MS_DEVICE static u32 register_sign(const TilePauli& pauli, u32 index) {
    return static_cast<u32>(pauli.signs >> (index & 32U)) >> (index & 31U);
  }

  MS_DEVICE static constexpr u32 lowest_bit(u32 bits) { return bits & (0 - bits); }
  MS_DEVICE static Complex<Real> times_minus_i(Complex<Real> a) { return {a.im, -a.re}; }
  MS_DEVICE static Complex<Real> times(Real t, Complex<Real> a) { return {t * a.re, t * a.im}; }
  MS_DEVICE static Complex<Real> plus_times(Complex<Real> a, Real t, Complex<Real> b) {
    return {multiply_add(t, b.re, a.re), multiply_add(t, b.im, a.im)};
  }
  MS_DEVICE static double plus_norm(double sum, Complex<Real> a) {
    const double re = a.re;
    const double im = a.im;
    return multiply_add(re, re, multiply_add(im, im, sum));
  }

  Complex<Real> a_[kSize];
  u32 base_;
};

}  // namespace magicshot::gpu
