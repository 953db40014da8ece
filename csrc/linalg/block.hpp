#pragma once

#include <array>
#include <vector>

#include "base/buffer.hpp"
#include "base/runtime.hpp"
#include "linalg/kernels.hpp"

namespace graphreg {

// One number for each column of a block.
using PerColumn = std::array<double, kMaxWidth>;

// Up to kMaxWidth columns, interleaved row by row and padded with columns of zeros.
class Block {
 public:
  // All zero.
  Block(Index rows, int columns, Runtime& runtime)
      : rows_(rows), width_(block_width(columns)), values_(Offset(rows) * width_, 0, runtime) {}

  Index rows() const { return rows_; }
  int width() const { return width_; }
  double* operator[](Offset row) { return values_.data() + row * width_; }
  const double* operator[](Offset row) const { return values_.data() + row * width_; }

 private:
  Index rows_;
  int width_;
  Buffer<double> values_;
};

inline const Kernels& kernels_for(int width) { return GRAPHREG_DISPATCH(kernels_of_width)(width); }

// Each piece of a parallel loop has its own tally. They are combined in a fixed order, so the
// result does not depend on which thread ran what.
using TallyField = double (Tally::*)[kMaxWidth];

inline PerColumn total(const std::vector<Tally>& tallies, TallyField field) {
  PerColumn result{};
  for (const Tally& tally : tallies) {
    for (int c = 0; c < kMaxWidth; ++c) result[c] += (tally.*field)[c];
  }
  return result;
}

inline PerColumn largest(const std::vector<Tally>& tallies, TallyField field) {
  PerColumn result{};
  for (const Tally& tally : tallies) {
    for (int c = 0; c < kMaxWidth; ++c) result[c] = std::max(result[c], (tally.*field)[c]);
  }
  return result;
}

// Runs body(rows, tally) over [0, n) in parallel, and returns the tallies.
template <class Body>
std::vector<Tally> tally_rows(Index n, Offset grain, Runtime& runtime, const Body& body) {
  std::vector<Tally> tallies((n + grain - 1) / grain);
  runtime.for_ranges(n, grain, [&](Offset begin, Offset end, int) {
    body(Range{Index(begin), Index(end)}, tallies[begin / grain]);
  });
  return tallies;
}

}  // namespace graphreg
