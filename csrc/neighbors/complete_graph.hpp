#pragma once

#include "neighbors/edges.hpp"
#include "neighbors/points.hpp"

namespace graphreg {

// Ties all pairs by a Gaussian, except those whose weight underflows. The default bandwidth is a
// third of the mean distance to the 10th neighbour.
Graph complete_graph(const Points& points, std::optional<double> bandwidth, Runtime& runtime);

}  // namespace graphreg
