#include "graph/ordering.hpp"

namespace graphreg {
namespace {

// Rows are visited in an order that the hardware cannot guess, but that is known some way ahead.
constexpr Index kLookAhead = 12;

}  // namespace

Ordering breadth_first_ordering(const CsrView& rows, Runtime& runtime) {
  const Index n = rows.n;
  Ordering ordering{Buffer<Index>(Offset(n) + 1), Buffer<Index>(n), {}};
  Index* const queue = ordering.vertex_at.data();
  Buffer<bool> seen_buffer(n, false);
  bool* const seen = seen_buffer.data();
  Index tail = 0;
  for (Index head = 0, root = 0; tail < n; ++head) {
    if (head == tail) {
      while (seen[root]) ++root;
      ordering.component_starts.push_back(tail);
      seen[root] = true;
      queue[tail++] = root;
    }
    if (tail - head > 2 * kLookAhead) {
      __builtin_prefetch(rows.offsets + queue[head + 2 * kLookAhead]);
      const Index* const row = rows.columns + rows.offsets[queue[head + kLookAhead]];
      __builtin_prefetch(row);
      __builtin_prefetch(row + 16);
    }
    const Index* const end = rows.columns + rows.offsets[queue[head] + 1];
    for (const Index* entry = rows.columns + rows.offsets[queue[head]]; entry != end; ++entry) {
      // Storing always, and advancing only for a new vertex, avoids an unpredictable branch.
      const Index j = *entry;
      queue[tail] = j;
      tail += !seen[j];
      seen[j] = true;
    }
    if (head % 65536 == 0) runtime.poll();
  }
  ordering.component_starts.push_back(n);
  runtime.for_each(n, [&](Offset p) { ordering.position_of[queue[p]] = Index(p); });
  return ordering;
}

Csr renumber(const CsrView& rows, const Ordering& ordering, Runtime& runtime) {
  Buffer<Index> lengths(rows.n);
  for_rows(rows, runtime, [&](Index i, int) {
    const Index *begin = rows.columns + rows.offsets[i], *end = rows.columns + rows.offsets[i + 1];
    lengths[i] = Index(end - begin - std::count(begin, end, i));
  });
  const Index* const vertex_at = ordering.vertex_at.data();
  Csr csr = Csr::with_row_lengths(rows.n, [&](Index p) { return lengths[vertex_at[p]]; }, runtime);

  runtime.for_ranges(rows.n, 4 * rows.grain(), [&](Offset first, Offset last, int) {
    const auto& starts = ordering.component_starts;
    auto next_start = std::upper_bound(starts.begin(), starts.end(), first);
    for (Offset p = first; p < last; ++p) {
      if (p == *next_start) ++next_start;
      if (p + 2 * kLookAhead < last) {
        __builtin_prefetch(rows.offsets + vertex_at[p + 2 * kLookAhead]);
        const Offset ahead = rows.offsets[vertex_at[p + kLookAhead]];
        for (int k : {0, 16}) __builtin_prefetch(rows.columns + ahead + k);
        for (int k : {0, 8, 16}) __builtin_prefetch(rows.weights + ahead + k);
      }
      const Index i = vertex_at[p], start = next_start[-1];
      Offset out = csr.offsets[p];
      for (Offset e = rows.offsets[i], end = rows.offsets[i + 1]; e < end; ++e) {
        if (rows.columns[e] == i) continue;
        csr.columns[out] = ordering.position_of[rows.columns[e]] - start;
        csr.weights[out++] = rows.weights[e];
      }
    }
  });
  return csr;
}

}  // namespace graphreg
