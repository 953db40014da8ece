#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

namespace graphreg {

// A floating-point number of N digits in base 2^64, whose exponent has no practical limit. The
// leading digit may be as small as 1, so N - 1 digits are certain. Results are cut, not rounded.
template <int N>
class Wide {
 public:
  // The error of a product, relative to it, and of a sum, relative to its larger term, is under
  // 2^-kBits.
  static constexpr int kBits = 64 * (N - 1) - 8;

  Wide() = default;
  // Exact, for a finite value.
  Wide(double value) : is_negative_(value < 0) {
    if (value == 0) return;
    int power;
    const auto bits = Digit(std::ldexp(std::frexp(std::abs(value), &power), 64));
    const Pair shifted = Pair(bits) << (power & 63);
    digits_[N - 1] = Digit(shifted >> 64);
    digits_[N - 2] = Digit(shifted);
    exponent_ = power >> 6;
    normalize();
  }

  // 2^power, to the precision of a double.
  static Wide exp2(double power) {
    const double whole = std::floor(power / 64);
    Wide result = std::exp2(power - 64 * whole);
    result.exponent_ += int(whole);
    return result;
  }

  explicit operator double() const { return is_zero() ? 0 : std::ldexp(leading(), 64 * exponent_); }
  // Of the absolute value.
  double log2() const { return std::log2(std::abs(leading())) + 64.0 * exponent_; }

  Wide operator-() const {
    Wide result = *this;
    result.is_negative_ = !is_negative_;
    return result;
  }

  friend Wide operator+(const Wide& a, const Wide& b) {
    if (a.is_zero() || b.is_zero()) return a.is_zero() ? b : a;
    return a.is_smaller_than(b) ? b.plus_smaller(a) : a.plus_smaller(b);
  }

  // The partial products that lie wholly below the kept digits are left out.
  friend Wide operator*(const Wide& a, const Wide& b) {
    Wide result;
    if (a.is_zero() || b.is_zero()) return result;
    std::array<Digit, N + 2> upper{};
    for (int i = 0; i < N; ++i) {
      if (a.digits_[i] == 0) continue;
      Digit carry = 0;
      for (int j = std::max(N - 2 - i, 0); j < N; ++j) {
        const Pair sum = Pair(a.digits_[i]) * b.digits_[j] + upper[i + j - (N - 2)] + carry;
        upper[i + j - (N - 2)] = Digit(sum);
        carry = Digit(sum >> 64);
      }
      upper[i + 2] = carry;
    }
    const int grew = upper[N + 1] != 0;
    std::copy_n(upper.begin() + 1 + grew, N, result.digits_.begin());
    result.exponent_ = a.exponent_ + b.exponent_ + grew;
    result.is_negative_ = a.is_negative_ != b.is_negative_;
    return result;
  }

  friend Wide operator-(const Wide& a, const Wide& b) { return a + -b; }
  Wide& operator+=(const Wide& other) { return *this = *this + other; }
  Wide& operator-=(const Wide& other) { return *this = *this - other; }

  // Both are Newton's method, which doubles the right bits at each step. x must not be zero.
  friend Wide operator/(const Wide& a, const Wide& x) {
    Wide y = 1 / x.leading();
    y.exponent_ -= x.exponent_;
    for (int bits = 50; bits < kBits; bits *= 2) y += y * (1 - x * y);
    return a * y;
  }
  friend Wide sqrt(const Wide& x) {
    Wide y = exp2(-x.log2() / 2);
    for (int bits = 35; bits < kBits; bits *= 2) y += 0.5 * y * (1 - x * y * y);
    return x * y;
  }

 private:
  using Digit = std::uint64_t;
  using Pair = __uint128_t;

  bool is_zero() const { return digits_[N - 1] == 0; }

  // The value without its exponent.
  double leading() const {
    return (is_negative_ ? -1 : 1) * (double(digits_[N - 1]) + double(digits_[N - 2]) * 0x1p-64);
  }

  bool is_smaller_than(const Wide& other) const {
    if (exponent_ != other.exponent_) return exponent_ < other.exponent_;
    return std::lexicographical_compare(digits_.rbegin(), digits_.rend(), other.digits_.rbegin(),
                                        other.digits_.rend());
  }

  Wide plus_smaller(const Wide& other) const {
    const int shift = exponent_ - other.exponent_;
    if (shift >= N) return *this;
    // Subtracting is adding the complement and 1.
    const bool subtracts = is_negative_ != other.is_negative_;
    const Digit flip = subtracts ? ~Digit(0) : 0;
    Wide result = *this;
    Digit carry = subtracts;
    for (int i = 0; i < N; ++i) {
      const Digit digit = i + shift < N ? other.digits_[i + shift] : 0;
      const Pair sum = Pair(digits_[i]) + (digit ^ flip) + carry;
      result.digits_[i] = Digit(sum);
      carry = Digit(sum >> 64);
    }
    if (subtracts) {
      result.normalize();
    } else if (carry) {
      std::shift_left(result.digits_.begin(), result.digits_.end(), 1);
      result.digits_[N - 1] = 1;
      ++result.exponent_;
    }
    return result;
  }

  void normalize() {
    int zeros = 0;
    while (zeros < N && digits_[N - 1 - zeros] == 0) ++zeros;
    if (zeros == 0 || zeros == N) return;
    std::shift_right(digits_.begin(), digits_.end(), zeros);
    std::fill_n(digits_.begin(), zeros, 0);
    exponent_ -= zeros;
  }

  std::array<Digit, N> digits_{};  // the last one counts 2^(64 exponent), and is 0 only in zero
  int exponent_ = 0;
  bool is_negative_ = false;
};

}  // namespace graphreg
