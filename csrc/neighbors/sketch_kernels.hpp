#pragma once

#include <cstdint>

#include "base/dispatch.hpp"

namespace graphreg {

constexpr int kStripRows = 4;
constexpr int kPanelSize = 16;

// A point is approximated by scale * values. For any two, half + half' - product is a lower bound
// on half their squared distance, once that is stretched by kStretch; `half` is half the squared
// norm less what rounding could add.
struct Sketch {
  const std::int16_t* values;
  float scale, half;
};
constexpr double kStretch = 1 + 1.0 / 256;

// The rows of one product. A bound is of interest if it is within the row's limit.
struct Strip {
  Sketch rows[kStripRows];
  float limits[kStripRows];
};

// The columns of one product, stored [panel][pair of coordinates][point][2].
struct PanelView {
  const std::int16_t* values;
  const float *scales, *halves;
  int width, panels;
};

struct Hit {
  std::uint16_t row, column;
  float bound;
};

struct SketchKernels {
  // Rounds x to `values`, and returns its sketch. `width` is even.
  Sketch (*quantize)(const double* x, double norm, int width, std::int16_t* values);
  // Lists the pairs within the row's limit or, if `limits` is not null, the column's.
  int (*filter)(const Strip& strip, const PanelView& columns, const float* limits, Hit* hits);
  // Writes [row][column] the column's half less the product, which ranks the columns by distance.
  void (*score)(const Strip& strip, const PanelView& columns, float* scores);
  // The same with the row's half, which ranks the rows.
  void (*score_by_row)(const Strip& strip, const PanelView& columns, float* scores);
  // In these three, `count` is a multiple of kPanelSize and NaN is ignored.
  int (*position_of_least)(const float* scores, int count);
  void (*lower_to)(const float* scores, float origin, int count, float* least);
  // Lists, as hits of `row`, the scores that `half` takes into (low, high].
  int (*list_between)(const float* scores, int count, float half, float low, float high, int row,
                      Hit* hits);
};

GRAPHREG_DECLARE_PER_ISA(const SketchKernels& sketch_kernels())

// The norm of every sketch's values, such that their products fit an int32.
constexpr double kSketchNorm = 32000;

}  // namespace graphreg
