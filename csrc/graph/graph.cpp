#include "graph/graph.hpp"

#include "base/errors.hpp"
#include "base/machine.hpp"
#include "graph/inspect.hpp"

namespace graphreg {

Graph::Graph(const CsrView& symmetric, Runtime& runtime, bool may_have_loops)
    : ordering_(breadth_first_ordering(symmetric, runtime)),
      csr_(renumber(symmetric, may_have_loops, ordering_, runtime)) {}

Graph Graph::from_rows(const CsrView& rows, Offset stored, const MatrixRules& rules,
                       Runtime& runtime) {
  require_memory(32.0 * rows.n + 12.0 * double(stored),
                 message("A graph of ", rows.n, " vertices"));
  const RowsFound found = inspect_rows(rows, stored, runtime);
  if (found.are_usable) return Graph(rows, runtime, found.have_loops);
  Buffer<Index> sources(rows.entries());
  for_rows(rows, runtime, [&](Index i, int) {
    std::fill(sources.data() + rows.offsets[i], sources.data() + rows.offsets[i + 1], i);
  });
  const Entries entries{rows.n, rows.entries(), sources.data(), rows.columns, rows.weights};
  return Graph(assemble_matrix(entries, rules, runtime).view(), runtime);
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
