#pragma once

#include "neighbors/edges.hpp"
#include "neighbors/neighbor_index.hpp"

namespace graphreg {

struct KnnOptions {
  Index k;
  Weighting weighting;
  Merge symmetrize;
  bool connect;
};

// Copies of a point are always each other's neighbours. A point whose list is so crowded by copies
// that it reaches fewer than k / 2 other places is also tied to its k nearest other places, and its
// reach is measured to the last of those.
std::pair<Graph, Recall> knn_graph(const NeighborIndex& index, const KnnOptions& options,
                                   Runtime& runtime);

// From lists found elsewhere, whose row i is [offsets[i], offsets[i + 1]). It ignores entries that
// are negative or i itself.
Graph graph_of_lists(const CsrView& distances, const Weighting& weighting, Merge symmetrize,
                     Runtime& runtime);

}  // namespace graphreg
