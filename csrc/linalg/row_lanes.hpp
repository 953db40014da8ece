#pragma once

#include "base/lanes.hpp"
#include "linalg/kernels.hpp"

// For *.simd.cpp files only: a block's rows as vector registers.
namespace graphreg::GRAPHREG_ISA {

// Whether neighbours' rows are worth asking for ahead of time.
inline bool outgrows_cache(Offset rows, Offset bytes_per_row) {
  return rows * bytes_per_row > 6 << 20;
}

template <int W>
struct RowLanes {
  template <class T>
  static Lanes<T, W> at(const T* block, Offset i) {
    return Lanes<T, W>::load(block + i * W);
  }
  template <class T>
  static void put(T* block, Offset i, const Lanes<T, W>& value) {
    value.store(block + i * W);
  }

  // In these two, `value` may hold several rows.
  template <class T, int N>
  static void add_to(double* tally, const Lanes<T, N>& value) {
    T lanes[N];
    value.store(lanes);
    for (int k = 0; k < N; ++k) tally[k % W] += lanes[k];
  }
  template <class T, int N>
  static void raise(double* tally, const Lanes<T, N>& value) {
    T lanes[N];
    value.store(lanes);
    for (int k = 0; k < N; ++k) tally[k % W] = lanes[k] > tally[k % W] ? lanes[k] : tally[k % W];
  }
};

// Loops<width>::kTable, for a width that block_width gives.
template <template <int> class Loops>
const auto& table_of_width(int width) {
  switch (width) {
    case 1:
      return Loops<1>::kTable;
    case 2:
      return Loops<2>::kTable;
    case 4:
      return Loops<4>::kTable;
    case 8:
      return Loops<8>::kTable;
    case 12:
      return Loops<12>::kTable;
    default:
      return Loops<kMaxWidth>::kTable;
  }
}

}  // namespace graphreg::GRAPHREG_ISA
