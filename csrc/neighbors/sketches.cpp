#include "neighbors/sketches.hpp"

#include <cmath>
#include <cstring>
#include <vector>

#include "neighbors/row_kernels.hpp"

namespace graphreg {

void SketchRows::assign(Offset i, const double* x) {
  const double norm = std::sqrt(GRAPHREG_DISPATCH(row_kernels)().squared_norm(x, width_));
  const Sketch sketch = sketch_loops().quantize(x, norm, width_, &values_[i * width_]);
  scales_[i] = sketch.scale;
  halves_[i] = sketch.half;
}

Strip SketchRows::strip(std::span<const Index> chosen) const {
  Strip result = {};
  for (std::size_t r = 0; r < kStripRows; ++r) {
    result.rows[r] = (*this)[chosen[std::min(r, chosen.size() - 1)]];
    if (r >= chosen.size()) result.rows[r].half = NAN;
  }
  return result;
}

SketchPanels::SketchPanels(const SketchRows& rows, std::span<const Index> order, Runtime& runtime)
    : width_(rows.width()),
      values_(whole_panels(std::ssize(order)) * width_),
      scales_(whole_panels(std::ssize(order))),
      halves_(scales_.size()) {
  const std::vector<std::int16_t> zeros(width_);
  const auto source = [&](Offset p) {
    return p < std::ssize(order) && order[p] >= 0 ? rows[order[p]] : Sketch{zeros.data(), 0, NAN};
  };
  runtime.for_ranges(size(), whole_panels(1 + (1 << 18) / width_),
                     [&](Offset begin, Offset end, int) {
                       for (Offset p = begin; p < end; ++p) {
                         const std::int16_t* const ahead = source(p + 8).values;
                         for (int j = 0; j < std::min(width_, 256); j += 32)
                           __builtin_prefetch(ahead + j);
                         const Sketch sketch = source(p);
                         std::int16_t* const to = &values_[start_of(p)];
                         for (Offset j = 0, width = width_; j < width; j += 2) {
                           std::memcpy(to + j * kPanelSize, sketch.values + j, 4);
                         }
                         scales_[p] = sketch.scale;
                         halves_[p] = sketch.half;
                       }
                     });
}

SketchRows SketchPanels::rows(Offset begin, Offset end) const {
  SketchRows result(end - begin, width_);
  for (Offset p = begin; p < end; ++p) {
    const std::int16_t* const from = &values_[start_of(p)];
    std::int16_t* const to = &result.values_[(p - begin) * width_];
    for (Offset j = 0, width = width_; j < width; j += 2) {
      std::memcpy(to + j, from + j * kPanelSize, 4);
    }
    result.scales_[p - begin] = scales_[p];
    result.halves_[p - begin] = halves_[p];
  }
  return result;
}

double product(const Sketch& a, const Sketch& b, int width) {
  std::int32_t sum = 0;
  for (int j = 0; j < width; ++j) sum += a.values[j] * b.values[j];
  return double(sum) * a.scale * b.scale;
}

}  // namespace graphreg
