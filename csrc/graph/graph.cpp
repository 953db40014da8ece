#include "graph/graph.hpp"

#include <optional>

#include "base/errors.hpp"
#include "base/machine.hpp"
#include "graph/inspect.hpp"

namespace graphreg {

Graph::Graph(const CsrView& symmetric, Runtime& runtime, bool may_have_loops)
    : ordering_(breadth_first_ordering(symmetric, runtime)),
      csr_(renumber(symmetric, may_have_loops, ordering_, runtime)) {}

namespace {

// Most matrices are symmetric and tidy already, and need no assembly.
std::optional<Graph> as_they_are(const CsrView& rows, Offset stored, Runtime& runtime) {
  require_memory(32.0 * rows.n + 12.0 * double(stored),
                 message("A graph of ", rows.n, " vertices"));
  const RowsFound found = inspect_rows(rows, stored, runtime);
  if (!found.are_usable) return {};
  return Graph(rows, runtime, found.have_loops);
}

std::optional<Graph> as_they_are(const Csr& rows, Runtime& runtime) {
  return as_they_are(rows.view(), rows.columns.size(), runtime);
}

}  // namespace

Graph Graph::from_entries(const Entries& entries, const MatrixRules& rules, Runtime& runtime) {
  if (rules.symmetrize == Merge::kEqual) {
    if (auto graph = as_they_are(group_by_source(entries, runtime), runtime)) {
      return std::move(*graph);
    }
  }
  return Graph(assemble_matrix(entries, rules, runtime).view(), runtime, false);
}

template <class T>
Graph Graph::from_dense(Index n, const T* matrix, const MatrixRules& rules, Runtime& runtime) {
  const auto entry = [=](Index i, Index j) { return matrix[Offset(i) * n + j]; };
  if (auto graph = as_they_are(compress(n, entry, runtime), runtime)) return std::move(*graph);
  const auto merged = [&](Index i, Index j) {
    return rules.edge_weight(i, j, entry(i, j), entry(j, i));
  };
  return Graph(compress(n, merged, runtime).view(), runtime);
}
template Graph Graph::from_dense(Index, const double*, const MatrixRules&, Runtime&);
template Graph Graph::from_dense(Index, const float*, const MatrixRules&, Runtime&);
template Graph Graph::from_dense(Index, const std::uint8_t*, const MatrixRules&, Runtime&);

Graph Graph::from_rows(const CsrView& rows, Offset stored, const MatrixRules& rules,
                       Runtime& runtime) {
  if (auto graph = as_they_are(rows, stored, runtime)) return std::move(*graph);
  Buffer<Index> sources(rows.entries());
  for_rows(rows, runtime, [&](Index i, int) {
    std::fill(sources.data() + rows.offsets[i], sources.data() + rows.offsets[i + 1], i);
  });
  const Entries entries{rows.n, rows.entries(), sources.data(), rows.columns, rows.weights};
  return Graph(assemble_matrix(entries, rules, runtime).view(), runtime, false);
}

Index Graph::component_at(Index position) const {
  const auto& starts = ordering_.component_starts;
  return Index(std::upper_bound(starts.begin(), starts.end(), position) - starts.begin() - 1);
}

CsrView Graph::component(Index c) const {
  return {component_start(c + 1) - component_start(c), csr_.offsets.data() + component_start(c),
          csr_.columns.data(), csr_.weights.data()};
}

Csr Graph::adjacency(Runtime& runtime) const {
  const auto length = [&](Index vertex) {
    return csr_.offsets[position_of(vertex) + 1] - csr_.offsets[position_of(vertex)];
  };
  Csr result = Csr::with_row_lengths(n_vertices(), length, runtime);
  const CsrView rows = csr_.view();
  runtime.for_ranges(rows.n, rows.grain(), [&](Offset first, Offset last, int) {
    std::vector<std::pair<Index, double>> row;
    for (Index p = Index(first); p < last; ++p) {
      const Index start = component_start(component_at(p));
      row.clear();
      for (Offset e = rows.offsets[p]; e < rows.offsets[p + 1]; ++e) {
        row.emplace_back(vertex_at(start + rows.columns[e]), rows.weights[e]);
      }
      std::sort(row.begin(), row.end());
      Offset out = result.offsets[vertex_at(p)];
      for (const auto& [column, weight] : row) {
        result.columns[out] = column;
        result.weights[out++] = weight;
      }
    }
  });
  return result;
}

Buffer<double> Graph::degrees(Runtime& runtime) const {
  const CsrView rows = csr_.view();
  Buffer<double> result(rows.n);
  for_rows(rows, runtime, [&](Index p, int) {
    result[vertex_at(p)] =
        std::accumulate(rows.weights + rows.offsets[p], rows.weights + rows.offsets[p + 1], 0.0);
  });
  return result;
}

Buffer<Index> Graph::component_ids() const {
  Buffer<Index> ids(n_vertices());
  for (Index c = 0; c < n_components(); ++c) {
    for (Index p = component_start(c); p < component_start(c + 1); ++p) ids[vertex_at(p)] = c;
  }
  return ids;
}

}  // namespace graphreg
