#include "neighbors/symmetrize.hpp"

#include <limits>
#include <vector>

#include "graph/scatter.hpp"
#include "graph/sort_row.hpp"

namespace graphreg {
namespace {

constexpr Index kEnd = std::numeric_limits<Index>::max();

// Sorts each row, and turns what is to be ignored into a tail of kEnd.
void tidy_rows(Csr& rows, Runtime& runtime) {
  runtime.for_ranges(rows.view().n, rows.view().grain(), [&](Offset first, Offset last, int) {
    std::vector<RowEntry> row;
    for (Offset i = first; i < last; ++i) {
      Index* const columns = &rows.columns[rows.offsets[i]];
      double* const weights = &rows.weights[rows.offsets[i]];
      const Index size = Index(rows.offsets[i + 1] - rows.offsets[i]);
      sort_row(columns, weights, size, row);
      Index kept = 0;
      for (const auto& [column, weight] : row) {
        if (column < 0 || (kept > 0 && column == columns[kept - 1])) continue;
        columns[kept] = column;
        weights[kept++] = weight;
      }
      std::fill(columns + kept, columns + size, kEnd);
    }
  });
}

Csr transpose(const CsrView& rows, Runtime& runtime) {
  const auto reversed = [=](Offset i, const auto& emit) {
    for (Offset e = rows.offsets[i], end = rows.offsets[i + 1]; e < end; ++e) {
      if (rows.columns[e] != kEnd) emit(rows.columns[e], Index(i), rows.weights[e]);
    }
  };
  return scatter_rows(rows.n, rows.n, rows.entries(), reversed, runtime);
}

double merged(double one_way, double other_way, Merge rule) {
  const double low = std::min(one_way, other_way), high = std::max(one_way, other_way);
  if (low == kBetweenCopies) return 1;
  return rule == Merge::kMax ? high : rule == Merge::kMin ? low : (low + high) / 2;
}

}  // namespace

Csr symmetrize(Csr directed, Merge rule, Runtime& runtime) {
  tidy_rows(directed, runtime);
  const Csr reversed = transpose(directed.view(), runtime);
  const CsrView out = directed.view(), in = reversed.view();
  const auto for_neighbors = [&](Index i, const auto& visit) {
    for (Offset p = out.offsets[i], q = in.offsets[i];;) {
      const Index a = p < out.offsets[i + 1] ? out.columns[p] : kEnd;
      const Index b = q < in.offsets[i + 1] ? in.columns[q] : kEnd;
      const Index j = std::min(a, b);
      if (j == kEnd) return;
      const double weight = merged(a == j ? out.weights[p] : 0, b == j ? in.weights[q] : 0, rule);
      if (weight > 0) visit(j, weight);
      p += a == j;
      q += b == j;
    }
  };
  Buffer<Index> lengths(out.n, 0, runtime);
  for_rows(out, runtime,
           [&](Index i, int) { for_neighbors(i, [&](Index, double) { ++lengths[i]; }); });
  Csr rows = Csr::with_row_lengths(out.n, [&](Index i) { return lengths[i]; }, runtime);
  for_rows(out, runtime, [&](Index i, int) {
    Offset e = rows.offsets[i];
    for_neighbors(i, [&](Index j, double weight) {
      rows.columns[e] = j;
      rows.weights[e++] = weight;
    });
  });
  return rows;
}

}  // namespace graphreg
