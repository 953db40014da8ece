#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "graph/csr.hpp"

namespace graphreg {

// Sorts about `expected` entries into n rows, within which they keep their order. For each of
// `items` items, list(item, emit) calls emit(row, column, weight), the same way every time.
//
// The entries go first to buckets of rows, and then to their rows within each bucket. So no thread
// reads another's share, and a bucket's scattered writes stay in the cache.
template <class List>
Csr scatter_rows(Index n, Offset items, Offset expected, const List& list, Runtime& runtime) {
  const Offset wanted = std::clamp<Offset>(expected >> 15, 1, 256);
  const int shift = std::min<int>(std::bit_width(std::uint64_t(n / wanted)), 16);
  const Offset buckets = (Offset(n) >> shift) + 1;
  const Offset grain = items / std::clamp<Offset>(expected >> 17, 1, 1024) + 1;
  const Offset pieces = (items + grain - 1) / grain;

  // Calls place(slot, row, column, weight), where a piece's slots in a bucket follow its `first`.
  Buffer<Offset> counts(buckets * pieces);
  const auto deal = [&](const auto& first, const auto& place) {
    runtime.for_ranges(items, grain, [&](Offset begin, Offset end, int) {
      std::vector<Offset> slots(buckets);
      for (Offset b = 0; b < buckets; ++b) slots[b] = first(b * pieces + begin / grain);
      const auto emit = [place, shift, next = slots.data()](Index i, Index j, double weight) {
        place(next[i >> shift]++, i, j, weight);
      };
      for (Offset item = begin; item < end; ++item) list(item, emit);
      for (Offset b = 0; b < buckets; ++b) counts[b * pieces + begin / grain] = slots[b];
    });
  };
  deal([](Offset) { return 0; }, [](Offset, Index, Index, double) {});
  const auto starts =
      prefix_sums<Offset>(counts.size(), [&](Offset k) { return counts[k]; }, runtime);
  const Offset entries = starts[counts.size()];
  Csr csr{Buffer<Offset>(Offset(n) + 1), Buffer<Index>(entries), Buffer<double>(entries)};
  Buffer<std::uint16_t> row_buffer(entries);
  Index* const columns = csr.columns.data();
  double* const weights = csr.weights.data();
  std::uint16_t* const rows = row_buffer.data();
  deal([&](Offset k) { return starts[k]; },
       [=](Offset slot, Index i, Index j, double weight) {
         rows[slot] = std::uint16_t(i & ((1 << shift) - 1));
         columns[slot] = j, weights[slot] = weight;
       });

  struct alignas(128) Scratch {
    std::vector<Offset> next;
    std::vector<Index> columns;
    std::vector<double> weights;
  };
  std::vector<Scratch> scratch(runtime.threads());
  runtime.for_tasks(buckets, [&](Offset b, int thread) {
    const Offset begin = starts[b * pieces], end = starts[(b + 1) * pieces], top = b << shift;
    Scratch& own = scratch[thread];
    own.next.assign(std::min(Offset(1) << shift, n - top), 0);
    for (Offset e = begin; e < end; ++e) ++own.next[rows[e]];
    std::exclusive_scan(own.next.begin(), own.next.end(), own.next.begin(), begin);
    std::ranges::copy(own.next, &csr.offsets[top]);
    if (std::is_sorted(rows + begin, rows + end)) return;
    own.columns.assign(columns + begin, columns + end);
    own.weights.assign(weights + begin, weights + end);
    for (Offset e = begin; e < end; ++e) {
      const Offset slot = own.next[rows[e]]++;
      columns[slot] = own.columns[e - begin], weights[slot] = own.weights[e - begin];
    }
  });
  csr.offsets[n] = entries;
  return csr;
}

}  // namespace graphreg
