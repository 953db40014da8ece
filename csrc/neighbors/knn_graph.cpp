#include "neighbors/knn_graph.hpp"

#include "base/errors.hpp"
#include "base/machine.hpp"
#include "base/random.hpp"
#include "neighbors/connect.hpp"
#include "neighbors/symmetrize.hpp"

namespace graphreg {
namespace {

// The lists, their transpose, and the symmetric rows.
constexpr double kBytesPerNeighbor = 12 + 12 + 24;

// Turns rows of distances into weights, and returns the weighting as fitted to them.
Weighting weigh(Csr& rows, const Weighting& weighting, Runtime& runtime) {
  const CsrView view = rows.view();
  Buffer<double> reaches(view.n, 0);
  for_rows(view, runtime, [&](Index i, int) {
    for (Offset e = rows.offsets[i]; e < rows.offsets[i + 1]; ++e) {
      if (rows.columns[e] >= 0) reaches[i] = std::max(reaches[i], rows.weights[e]);
    }
  });
  double mean = 0;
  for (const double reach : reaches) mean += reach / view.n;
  const Weighting fitted = weighting.fitted_to(mean);
  for_rows(view, runtime, [&](Index i, int) {
    for (Offset e = rows.offsets[i]; e < rows.offsets[i + 1]; ++e) {
      rows.weights[e] = rows.weights[e] == 0 ? kBetweenCopies : fitted(rows.weights[e], reaches[i]);
    }
  });
  return fitted;
}

Csr as_rows(Neighbors lists, Runtime& runtime) {
  Buffer<Offset> offsets(Offset(lists.queries) + 1);
  runtime.for_each(offsets.size(), [&](Offset i) { offsets[i] = i * lists.k; });
  return {std::move(offsets), std::move(lists.indices), std::move(lists.distances)};
}

Csr widen_crowded_rows(const Neighbors& lists, const NearestLists& near_places,
                       const NeighborIndex& index, Runtime& runtime) {
  const Places& places = index.places();
  const Offset k = lists.k;
  const auto length = [&](Index i) {
    Index reached = 0;
    for (Offset e = i * k; e < (i + 1) * k; ++e) {
      const Index place = places.place_of(lists.indices[e]);
      reached += place != places.place_of(i) && places.point_at(place) == lists.indices[e];
    }
    return k + (2 * reached < k ? near_places.k : 0);
  };
  Csr rows = Csr::with_row_lengths(lists.queries, length, runtime);
  for_rows(rows.view(), runtime, [&](Index i, int) {
    std::copy_n(&lists.indices[i * k], k, &rows.columns[rows.offsets[i]]);
    std::copy_n(&lists.distances[i * k], k, &rows.weights[rows.offsets[i]]);
    Offset from = Offset(places.place_of(i)) * near_places.k;
    for (Offset e = rows.offsets[i] + k; e < rows.offsets[i + 1]; ++e, ++from) {
      rows.columns[e] = places.point_at(near_places.indices[from]);
      rows.weights[e] = index.points().to_distance(near_places.squared[from]);
    }
  });
  return rows;
}

// Lists name the first copies at a place, which would become hubs that speak for all the others.
// Where there are more than a list can hold, each row takes its own, evenly spaced.
void spread_over_copies(Csr& rows, const Places& places, Offset k, Runtime& runtime) {
  for_rows(rows.view(), runtime, [&](Index i, int) {
    const Offset own_rank = places.rank_of(i);
    for (Offset e = rows.offsets[i]; e < rows.offsets[i + 1]; ++e) {
      const Index place = places.place_of(rows.columns[e]);
      const Offset count = places.count_at(place);
      if (count <= k + 1) continue;
      const Offset listed = places.rank_of(rows.columns[e]);
      const Offset rank = place == places.place_of(i)
                              ? own_rank + 1 + (listed - (listed > own_rank)) * (count - 1) / k
                              : Offset(mix_bits(i) >> 32) + listed * count / k;
      rows.columns[e] = places.point_at(place, Index(rank % count));
    }
  });
}

Csr rows_of_distances(const NeighborIndex& index, NearestLists near_places, Index k,
                      Runtime& runtime) {
  if (!index.places().has_copies()) {
    return as_rows(index.in_callers_units(std::move(near_places), runtime), runtime);
  }
  const Neighbors lists =
      index.in_callers_units(index.points_at(near_places, true, k, runtime), runtime);
  Csr rows = widen_crowded_rows(lists, near_places, index, runtime);
  spread_over_copies(rows, index.places(), k, runtime);
  return rows;
}

// Returns the fitted weighting too.
std::pair<Graph, Weighting> build(Csr rows, const KnnRules& rules, Runtime& runtime) {
  runtime.report("building the graph", 0);
  const Weighting fitted = weigh(rows, rules.weighting, runtime);
  rows = symmetrize(std::move(rows), rules.symmetrize, runtime);
  return {Graph(rows.view(), runtime), fitted};
}

}  // namespace

std::pair<std::vector<Graph>, Recall> knn_graphs(NeighborIndex& index, bool keep_index,
                                                 const std::vector<Index>& ks,
                                                 const KnnRules& rules, Runtime& runtime) {
  const Index n = index.points().size(), most = *std::max_element(ks.begin(), ks.end());
  require_memory(kBytesPerNeighbor * n * std::accumulate(ks.begin(), ks.end(), 0.0),
                 message("A graph of ", most, " neighbours for each of ", n, " points"));
  auto [longest, recall] = index.nearest_places(nullptr, most, runtime);
  if (!keep_index && !rules.connect) index.drop_searcher();
  std::vector<Graph> graphs;
  for (const Index k : ks) {
    const bool last_use = graphs.size() + 1 == ks.size() && k == most;
    Csr rows = rows_of_distances(index, last_use ? std::move(longest) : longest.first(k, runtime),
                                 k, runtime);
    auto [graph, fitted] = build(std::move(rows), rules, runtime);
    if (rules.connect && graph.n_components() > 1) {
      graph = connect(graph, index, fitted, recall.has_value(), runtime);
    }
    graphs.push_back(std::move(graph));
  }
  return {std::move(graphs), recall};
}

Graph graph_of_lists(Index n, Index k, const Index* indices, const double* distances,
                     const KnnRules& rules, Runtime& runtime) {
  require_memory(kBytesPerNeighbor * n * k,
                 message("A graph of ", k, " neighbours for each of ", n, " points"));
  Csr rows = Csr::with_row_lengths(n, [&](Index) { return k; }, runtime);
  runtime.for_each(rows.columns.size(), [&](Offset e) {
    rows.columns[e] = indices[e];
    rows.weights[e] = distances[e];
  });
  return build(std::move(rows), rules, runtime).first;
}

}  // namespace graphreg
