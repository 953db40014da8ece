#include "neighbors/complete_graph.hpp"

#include "base/errors.hpp"
#include "base/machine.hpp"
#include "neighbors/neighbor_index.hpp"

namespace graphreg {
namespace {

constexpr Index kBandwidthNeighbor = 10;

double mean_reach(const Points& points, Runtime& runtime) {
  const NeighborIndex index(points, {Effort::kExact, kBandwidthNeighbor}, runtime);
  if (index.places().size() == 1) return 0;
  const Neighbors lists =
      index.nearest(nullptr, std::min(kBandwidthNeighbor, points.size() - 1), runtime);
  double mean = 0;
  for (Offset i = 1; i <= lists.queries; ++i)
    mean += lists.distances[i * lists.k - 1] / lists.queries;
  // Where every point has that many copies, only distances between places give a scale.
  return mean > 0 || !index.places().has_copies() ? mean
                                                  : mean_reach(index.places().distinct(), runtime);
}

Buffer<double> weigh_all_pairs(const Points& points, const Weighting& weighting, Runtime& runtime) {
  constexpr Offset kTile = 32;
  const Offset n = points.size(), tiles = (n + kTile - 1) / kTile;
  Buffer<double> weights(n * n);
  runtime.for_ranges(tiles * tiles, 1 + points.grain() / 256, [&](Offset first, Offset last, int) {
    for (Offset tile = first; tile < last; ++tile) {
      const Offset top = tile / tiles * kTile, left = tile % tiles * kTile;
      for (Offset i = top; i < std::min(n, top + kTile) && left <= top; ++i) {
        for (Offset j = left; j < std::min(i + 1, left + kTile); ++j) {
          const double distance =
              points.to_distance(points.squared_distance(Index(i), points, Index(j)));
          weights[i * n + j] = weights[j * n + i] = i == j ? 0 : weighting(distance, 0);
        }
      }
    }
    runtime.report("weighing pairs", std::pow(double(last) / double(tiles * tiles), 2));
  });
  return weights;
}

Csr nonzero_entries(const Buffer<double>& weights, Index n, Runtime& runtime) {
  return compress(n, [&](Index i, Index j) { return weights[Offset(i) * n + j]; }, runtime);
}

}  // namespace

Graph complete_graph(const Points& points, std::optional<double> bandwidth, Runtime& runtime) {
  const Index n = points.size();
  require_memory(24.0 * n * n, message("Unlike knn_graph, a complete graph on ", n, " points"));
  Weighting weighting{Kernel::kGaussian, bandwidth};
  if (!bandwidth) weighting = weighting.fitted_to(mean_reach(points, runtime));
  const Csr rows = nonzero_entries(weigh_all_pairs(points, weighting, runtime), n, runtime);
  return Graph(rows.view(), runtime);
}

}  // namespace graphreg
