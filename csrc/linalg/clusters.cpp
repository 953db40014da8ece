#include "linalg/clusters.hpp"

#include "base/random.hpp"
#include "graph/assemble.hpp"

namespace graphreg {
namespace {

std::vector<Index> floating_rows(const CsrView& graph, const double* anchors, double threshold,
                                 int rounds_left, Runtime& runtime) {
  const Clusters clusters(graph, anchors, threshold, runtime);
  std::vector<Index> first_rows;
  for (Index i = 0; i < graph.n; ++i) {
    if (clusters.of[i] == Index(first_rows.size())) first_rows.push_back(i);
  }
  if (rounds_left == 0 || clusters.count == 0 || clusters.count == graph.n) return first_rows;
  // Many faint edges between two clusters can add up to a heavy one.
  const ClusterGraph between(graph, anchors, clusters, runtime);
  std::vector<Index> rows = floating_rows(between.csr.view(), between.anchors.data(), threshold,
                                          rounds_left - 1, runtime);
  for (Index& row : rows) row = first_rows[row];
  return rows;
}

DisjointSets joined_above(const CsrView& graph, const double* anchors, double threshold,
                          Runtime& runtime) {
  DisjointSets sets(Offset(graph.n) + 1);
  Index floating = graph.n;
  const auto join = [&](Index a, Index b) { floating -= sets.join(a, b); };
  // One heavy edge from each row often ties everything to the ground already.
  for (const bool all_edges : {false, true}) {
    for (Index i = 0; i < graph.n && floating > 0; ++i) {
      if (anchors[i] > threshold) join(0, i + 1);
      for (Offset e = graph.offsets[i]; e < graph.offsets[i + 1]; ++e) {
        if (graph.columns[e] > i || graph.weights[e] <= threshold) continue;
        join(graph.columns[e] + 1, i + 1);
        if (!all_edges) break;
      }
      if (i % 65536 == 0) runtime.poll();
    }
  }
  return sets;
}

}  // namespace

Clusters::Clusters(const CsrView& graph, const double* anchors, double threshold, Runtime& runtime)
    : Clusters(graph.n, joined_above(graph, anchors, threshold, runtime)) {}

Clusters Clusters::by_heaviest_edges(const CsrView& graph, const double* anchors, int seed,
                                     Runtime& runtime) {
  Buffer<Index> followed(graph.n);
  for_rows(graph, runtime, [&](Index i, int) {
    const auto luck = [&](Index j) { return mix_bits(mix_bits(Offset(seed) << 32 | i) + j); };
    double heaviest = anchors[i];
    Index best = kGround;
    for (Offset e = graph.offsets[i]; e < graph.offsets[i + 1]; ++e) {
      const double weight = graph.weights[e];
      if (weight > heaviest || (weight == heaviest && luck(graph.columns[e]) > luck(best))) {
        heaviest = weight, best = graph.columns[e];
      }
    }
    followed[i] = best;
  });
  DisjointSets sets(Offset(graph.n) + 1);
  for (Index i = 0; i < graph.n; ++i) sets.join(followed[i] + 1, i + 1);
  return {graph.n, std::move(sets)};
}

Clusters::Clusters(Index n, DisjointSets sets) : of(n) {
  for (Index i = 0; i < n; ++i) {
    const Index root = sets.find(i + 1) - 1;
    of[i] = root < 0 ? kGround : root == i ? count++ : of[root];
  }
}

ClusterGraph::ClusterGraph(const CsrView& graph, const double* graph_anchors,
                           const Clusters& clusters, Runtime& runtime)
    : anchors(clusters.count, 0) {
  std::vector<Index> sources, targets;
  std::vector<double> weights;
  for (Index i = 0; i < graph.n; ++i) {
    const Index own = clusters.of[i];
    if (own == Clusters::kGround) continue;
    anchors[own] += graph_anchors[i];
    for (Offset e = graph.offsets[i]; e < graph.offsets[i + 1]; ++e) {
      const Index other = clusters.of[graph.columns[e]];
      if (other == Clusters::kGround) {
        anchors[own] += graph.weights[e];
      } else if (other < own) {
        sources.push_back(own), targets.push_back(other), weights.push_back(graph.weights[e]);
      }
    }
    if (i % 65536 == 0) runtime.poll();
  }
  csr = assemble_edges(
      {clusters.count, Offset(weights.size()), sources.data(), targets.data(), weights.data()},
      Merge::kSum, runtime);
}

std::vector<Index> floating_rows(const CsrView& graph, const double* anchors, double threshold,
                                 Runtime& runtime) {
  return floating_rows(graph, anchors, threshold, 3, runtime);
}

}  // namespace graphreg
