#pragma once

#include <vector>

#include "base/buffer.hpp"
#include "base/runtime.hpp"

namespace graphreg {

// Returns count + 1 numbers, of which the i-th is term(0) + ... + term(i - 1).
template <class T, class Term>
Buffer<T> prefix_sums(Offset count, const Term& term, Runtime& runtime) {
  constexpr Offset kGrain = 1 << 14;
  Buffer<T> sums(count + 1);
  T* const after = sums.data() + 1;
  std::vector<T> before_piece(count / kGrain + 2, 0);
  runtime.for_ranges(count, kGrain, [&](Offset begin, Offset end, int) {
    T sum = 0;
    for (Offset i = begin; i < end; ++i) after[i] = sum += T(term(i));
    before_piece[begin / kGrain + 1] = sum;
  });
  for (std::size_t k = 1; k < before_piece.size(); ++k) before_piece[k] += before_piece[k - 1];
  runtime.for_ranges(count, kGrain, [&](Offset begin, Offset end, int) {
    const T before = before_piece[begin / kGrain];
    for (Offset i = begin; i < end; ++i) after[i] += before;
  });
  sums[0] = 0;
  return sums;
}

}  // namespace graphreg
