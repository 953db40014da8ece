#include "neighbors/knn_graph.hpp"

#include "base/errors.hpp"
#include "base/machine.hpp"
#include "neighbors/connect.hpp"

namespace graphreg {
namespace {

// Rows of distances, their farthest entries, and the weighting fitted to those.
struct Reaches {
  Buffer<double> of_row;
  Weighting weighting;
};

bool is_listed(const CsrView& rows, Index i, Offset e) {
  return rows.columns[e] >= 0 && rows.columns[e] != i;
}

Reaches measure(const CsrView& rows, const Weighting& weighting, Runtime& runtime) {
  Buffer<double> reaches(rows.n);
  for_rows(rows, runtime, [&](Index i, int) {
    reaches[i] = 0;
    for (Offset e = rows.offsets[i]; e < rows.offsets[i + 1]; ++e) {
      if (is_listed(rows, i, e)) reaches[i] = std::max(reaches[i], rows.weights[e]);
    }
  });
  double mean = 0;
  for (const double reach : reaches) mean += reach / rows.n;
  return {std::move(reaches), weighting.fitted_to(mean)};
}

Csr weigh(const CsrView& rows, const Reaches& reaches, Merge symmetrize, Runtime& runtime) {
  const auto is_copy = [&](Index i, Offset e) {
    return rows.weights[e] == 0 && is_listed(rows, i, e);
  };
  Buffer<Offset> starts(Offset(rows.n) + 1, 0);
  for_rows(rows, runtime, [&](Index i, int) {
    for (Offset e = rows.offsets[i]; e < rows.offsets[i + 1]; ++e) {
      starts[i + 1] += is_listed(rows, i, e) + is_copy(i, e);
    }
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  EdgeList edges(starts[rows.n]);
  for_rows(rows, runtime, [&](Index i, int) {
    Offset out = starts[i];
    for (Offset e = rows.offsets[i]; e < rows.offsets[i + 1]; ++e) {
      if (!is_listed(rows, i, e)) continue;
      edges.set(out++, i, rows.columns[e], reaches.weighting(rows.weights[e], reaches.of_row[i]));
      if (is_copy(i, e)) edges.set(out++, rows.columns[e], i, 1);
    }
  });
  return assemble_matrix(edges.entries(rows.n), {symmetrize, Merge::kMax}, runtime);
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

std::pair<Csr, Recall> list_neighbors(const NeighborIndex& index, Index k, Runtime& runtime) {
  if (!index.places().has_copies()) {
    Neighbors lists = index.nearest(nullptr, k, runtime);
    const Recall recall = lists.recall;
    return {as_rows(std::move(lists), runtime), recall};
  }
  const auto [near_places, recall] = index.nearest_places(nullptr, k, runtime);
  const Neighbors lists =
      index.in_callers_units(index.points_at(near_places, true, k, runtime), recall, runtime);
  return {widen_crowded_rows(lists, near_places, index, runtime), recall};
}

}  // namespace

std::pair<Graph, Recall> knn_graph(const NeighborIndex& index, const KnnOptions& options,
                                   Runtime& runtime) {
  const Index n = index.points().size();
  require_memory((12 + kBytesPerPair) * n * options.k,
                 message("A graph of ", options.k, " neighbours for each of ", n, " points"));
  auto [rows, recall] = list_neighbors(index, options.k, runtime);
  runtime.report("building the graph", 0);
  const Reaches reaches = measure(rows.view(), options.weighting, runtime);
  rows = weigh(rows.view(), reaches, options.symmetrize, runtime);
  Graph graph(rows.view(), runtime);
  if (options.connect && graph.n_components() > 1) {
    graph = connect(graph, index, reaches.weighting, recall.has_value(), runtime);
  }
  return {std::move(graph), recall};
}

Graph graph_of_lists(const CsrView& distances, const Weighting& weighting, Merge symmetrize,
                     Runtime& runtime) {
  const Reaches reaches = measure(distances, weighting, runtime);
  return Graph(weigh(distances, reaches, symmetrize, runtime).view(), runtime);
}

}  // namespace graphreg
