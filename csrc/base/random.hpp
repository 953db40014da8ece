#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/types.hpp"

namespace graphreg {

inline std::uint64_t mix_bits(std::uint64_t bits) {
  const auto product = __uint128_t(bits ^ 0xa0761d6478bd642f) * 0xe7037ed1a0b428db;
  return std::uint64_t(product) ^ std::uint64_t(product >> 64);
}

// Unlike <random>'s distributions, it gives the same numbers with every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(mix_bits(seed)) {}

  Offset below(Offset limit) {
    state_ += 0x9e3779b97f4a7c15;
    return Offset(__uint128_t(mix_bits(mix_bits(state_))) * std::uint64_t(limit) >> 64);
  }

  // Uniform, with mean 0 and variance 1.
  double centred() { return (double(below(Offset(1) << 53)) * 0x1p-52 - 1) * 1.7320508075688772; }

  // Up to `count` increasing numbers below n, one from each of as many equal stretches.
  std::vector<Index> sample(Index n, Offset count) {
    count = std::min<Offset>(count, n);
    std::vector<Index> chosen(count);
    for (Offset s = 0; s < count; ++s) {
      const Offset begin = n * s / count;
      chosen[s] = Index(begin + below(n * (s + 1) / count - begin));
    }
    return chosen;
  }

 private:
  std::uint64_t state_;
};

}  // namespace graphreg
