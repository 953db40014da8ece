#include "neighbors/symmetrize.hpp"

#include <limits>
#include <vector>

namespace graphreg {
namespace {

constexpr Index kEnd = std::numeric_limits<Index>::max();

// Sorts each row, and turns what is to be ignored into a tail of kEnd.
void tidy_rows(Csr& rows, Runtime& runtime) {
  runtime.for_ranges(rows.view().n, rows.view().grain(), [&](Offset first, Offset last, int) {
    std::vector<std::pair<Index, double>> row;
    for (Offset i = first; i < last; ++i) {
      Index* const columns = &rows.columns[rows.offsets[i]];
      double* const weights = &rows.weights[rows.offsets[i]];
      const Index size = Index(rows.offsets[i + 1] - rows.offsets[i]);
      row.resize(size);
      // Counting ranks has no branches to guess, so it is faster for the usual short rows.
      const bool count_ranks = size <= 64;
      for (Index e = 0; e < size; ++e) {
        Index rank = count_ranks ? 0 : e;
        for (Index f = 0; count_ranks && f < size; ++f) rank += columns[f] < columns[e] + (f < e);
        row[rank] = {columns[e], weights[e]};
      }
      if (!count_ranks) std::ranges::stable_sort(row, {}, &std::pair<Index, double>::first);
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

// Calls visit(source, entry) for every edge, last to first. One thread sees all that share a
// target.
template <class Visit>
void for_edges_by_target(const CsrView& rows, Runtime& runtime, const Visit& visit) {
  const Offset owners = rows.entries() < (1 << 17) ? 1 : runtime.threads();
  const Offset batch = 64 * rows.grain();
  for (Offset last = rows.n; last > 0; last -= batch) {
    runtime.for_tasks(owners, [&](Offset owner, int) {
      const Index begin = Index(rows.n * owner / owners),
                  end = Index(rows.n * (owner + 1) / owners);
      for (Offset i = last - 1; i >= std::max<Offset>(last - batch, 0); --i) {
        Offset from = rows.offsets[i], to = from;
        for (Offset e = from; e < rows.offsets[i + 1]; ++e) {
          from += rows.columns[e] < begin;
          to += rows.columns[e] < end;
        }
        for (Offset e = from; e < to; ++e) visit(Index(i), e);
      }
    });
    runtime.poll();
  }
}

Csr transpose(const CsrView& rows, Runtime& runtime) {
  Buffer<Offset> starts(Offset(rows.n) + 1, 0);
  for_edges_by_target(rows, runtime, [&](Index, Offset e) { ++starts[rows.columns[e]]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Buffer<Index> sources(starts[rows.n]);
  Buffer<double> weights(starts[rows.n]);
  for_edges_by_target(rows, runtime, [&](Index source, Offset e) {
    const Offset slot = --starts[rows.columns[e]];
    sources[slot] = source;
    weights[slot] = rows.weights[e];
  });
  return {std::move(starts), std::move(sources), std::move(weights)};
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
  Buffer<Index> lengths(out.n, 0);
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
