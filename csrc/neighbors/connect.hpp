#pragma once

#include "neighbors/edges.hpp"
#include "neighbors/neighbor_index.hpp"

namespace graphreg {

// Adds the links of a minimum spanning tree over the components of a graph of the index's points.
// A link weighs at least exp(-4), as a self-tuning edge does, so that it cannot vanish. With
// `thinned`, links are sought among a sample of the points that covers every component.
Graph connect(const Graph& graph, const NeighborIndex& index, const Weighting& weighting,
              bool thinned, Runtime& runtime);

}  // namespace graphreg
