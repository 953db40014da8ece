#pragma once

#include <algorithm>
#include <vector>

#include "base/types.hpp"

namespace graphreg {

struct RowEntry {
  Index column;
  double weight;
};

// Copies a row to `sorted`, by column. Entries of one column keep their order.
inline void sort_row(const Index* columns, const double* weights, Offset size,
                     std::vector<RowEntry>& sorted) {
  sorted.resize(size);
  if (size > 64) {
    for (Offset e = 0; e < size; ++e) sorted[e] = {columns[e], weights[e]};
    if (std::is_sorted(columns, columns + size)) return;
    std::ranges::stable_sort(sorted, {}, &RowEntry::column);
    return;
  }
  // Counting ranks has no branches to guess, so it is faster for the usual short rows.
  for (Index e = 0, count = Index(size); e < count; ++e) {
    Index rank = 0;
    for (Index f = 0; f < count; ++f) rank += columns[f] < columns[e] + (f < e);
    sorted[rank] = {columns[e], weights[e]};
  }
}

}  // namespace graphreg
