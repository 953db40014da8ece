#pragma once

#include "neighbors/edges.hpp"
#include "neighbors/neighbor_index.hpp"

namespace graphreg {

// Ties each pair of points at most `radius` apart. The radius is every point's reach.
Graph radius_graph(const NeighborIndex& index, double radius, const Weighting& weighting,
                   bool connected, Runtime& runtime);

}  // namespace graphreg
