#pragma once

#include <span>

#include "base/buffer.hpp"
#include "base/runtime.hpp"
#include "neighbors/sketch_kernels.hpp"

namespace graphreg {

inline const SketchKernels& sketch_loops() { return GRAPHREG_DISPATCH(sketch_kernels)(); }

inline Offset whole_panels(Offset count) {
  return (count + kPanelSize - 1) / kPanelSize * kPanelSize;
}

// Sketches one after another, as the rows of a product need them.
class SketchRows {
 public:
  SketchRows() = default;
  SketchRows(Offset count, int width)
      : width_(width), values_(count * width), scales_(count), halves_(count) {}

  Offset size() const { return scales_.size(); }
  int width() const { return width_; }
  Sketch operator[](Offset i) const { return {&values_[i * width_], scales_[i], halves_[i]}; }

  // `x` has width() coordinates.
  void assign(Offset i, const double* x);

  // Repeats the last of `chosen` to fill the strip.
  Strip strip(std::span<const Index> chosen) const;

 private:
  friend class SketchPanels;

  int width_ = 0;
  Buffer<std::int16_t> values_;
  Buffer<float> scales_, halves_;
};

// Sketches interleaved, as the columns of a product need them.
class SketchPanels {
 public:
  SketchPanels() = default;
  // Position p holds rows[order[p]]. A negative entry is padding, whose scores are NaN.
  SketchPanels(const SketchRows& rows, std::span<const Index> order, Runtime& runtime);

  Offset size() const { return scales_.size(); }
  float scale(Offset position) const { return scales_[position]; }

  // In both, `begin` starts a panel.
  PanelView view(Offset begin, Offset end) const {
    return {&values_[begin * width_], &scales_[begin], &halves_[begin], width_,
            int(whole_panels(end - begin) / kPanelSize)};
  }
  SketchRows rows(Offset begin, Offset end) const;

 private:
  // Where a position's first pair of values is; the others follow 2 * kPanelSize apart.
  Offset start_of(Offset p) const { return (p - p % kPanelSize) * width_ + 2 * (p % kPanelSize); }

  int width_ = 0;
  Buffer<std::int16_t> values_;
  Buffer<float> scales_, halves_;
};

// The inner product of the points that two sketches stand for.
double product(const Sketch& a, const Sketch& b, int width);

}  // namespace graphreg
