#pragma once

#include "neighbors/edges.hpp"
#include "neighbors/neighbor_index.hpp"

namespace graphreg {

struct KnnRules {
  Weighting weighting;
  Merge symmetrize;
  bool connect;  // only where there is an index to search
};

// One graph for each of `ks`, which is not empty, from a single search. Without `keep_index` the
// index may be left unusable, to make room for the graphs.
//
// Copies of a point are always each other's neighbours. A point whose list is so crowded by copies
// that it reaches fewer than k / 2 other places is also tied to its k nearest other places, and its
// reach is measured to the last of those.
std::pair<std::vector<Graph>, Recall> knn_graphs(NeighborIndex& index, bool keep_index,
                                                 const std::vector<Index>& ks,
                                                 const KnnRules& rules, Runtime& runtime);

// From n lists of k that were found elsewhere. None may list its own point; -1 marks a gap.
Graph graph_of_lists(Index n, Index k, const Index* indices, const double* distances,
                     const KnnRules& rules, Runtime& runtime);

}  // namespace graphreg
