#pragma once

#include <array>

#include "neighbors/edges.hpp"
#include "neighbors/points.hpp"

namespace graphreg {

struct GridOptions {
  std::array<Index, 3> shape;     // pixels are numbered in C order
  std::array<double, 3> spacing;  // the distance between pixels along each axis
  std::optional<double> bandwidth;
  double min_weight;
};

// Ties each pixel to the next along each axis, by a Gaussian of the difference of their channels
// that is at least min_weight, over the squared spacing. The default bandwidth is half the root
// mean square of those differences.
Graph grid_graph(const Points& pixels, const GridOptions& options, Runtime& runtime);

}  // namespace graphreg
