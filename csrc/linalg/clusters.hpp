#pragma once

#include <vector>

#include "base/disjoint_sets.hpp"
#include "graph/csr.hpp"

// Anchors are read here as edges to one more vertex, the ground.
namespace graphreg {

// The pieces of a graph that hang together by edges heavier than a threshold.
struct Clusters {
  static constexpr Index kGround = -1;

  Clusters(const CsrView& graph, const double* anchors, double threshold, Runtime& runtime);
  // The pieces that form when each row follows its heaviest edge, as in Boruvka's algorithm. `seed`
  // breaks ties.
  static Clusters by_heaviest_edges(const CsrView& graph, const double* anchors, int seed,
                                    Runtime& runtime);

  Index count = 0;  // not counting the ground's
  Buffer<Index> of;

 private:
  // In `sets`, the ground is 0 and row i is i + 1.
  Clusters(Index n, DisjointSets sets);
};

// The graph between the clusters. Edges into the ground's cluster become anchors.
struct ClusterGraph {
  ClusterGraph(const CsrView& graph, const double* graph_anchors, const Clusters& clusters,
               Runtime& runtime);

  Csr csr;
  Buffer<double> anchors;
};

// One row from each piece that is tied to the rest by less than the threshold.
std::vector<Index> floating_rows(const CsrView& graph, const double* anchors, double threshold,
                                 Runtime& runtime);

}  // namespace graphreg
