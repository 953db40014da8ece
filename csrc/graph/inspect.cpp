#include "graph/inspect.hpp"

#include <atomic>
#include <vector>

#include "graph/entry_scan.hpp"
#include "graph/invalid_edge.hpp"

namespace graphreg {
namespace {

// Throws for the first invalid entry, and otherwise returns whether an edge has weight 0.
bool has_zeros(const CsrView& rows, Index first, Index last) {
  bool zeros = false;
  for (Index i = first; i < last; ++i) {
    for (Offset e = rows.offsets[i]; e < rows.offsets[i + 1]; ++e) {
      check_edge(i, rows.columns[e], rows.weights[e], rows.n);
      zeros |= rows.weights[e] == 0 && rows.columns[e] != i;
    }
  }
  return zeros;
}

// `seen` has a bit per vertex, all clear before and after.
bool has_repeats(const Index* begin, const Index* end, std::vector<std::uint64_t>& seen) {
  std::uint64_t repeats = 0;
  for (const Index* j = begin; j != end; ++j) {
    const std::uint64_t bit = std::uint64_t(1) << (*j & 63);
    repeats |= seen[*j >> 6] & bit;
    seen[*j >> 6] |= bit;
  }
  for (const Index* j = begin; j != end; ++j) seen[*j >> 6] = 0;
  return repeats != 0;
}

}  // namespace

void check_offsets(const CsrView& rows, Offset stored, Runtime& runtime) {
  if (rows.offsets[0] != 0 || rows.offsets[rows.n] > stored) {
    throw std::invalid_argument(message("indptr runs from ", rows.offsets[0], " to ",
                                        rows.offsets[rows.n], " over ", stored,
                                        " stored entries: the matrix is corrupt; rebuild it"));
  }
  runtime.for_each(rows.n, [&](Offset i) {
    if (rows.offsets[i] > rows.offsets[i + 1]) {
      throw std::invalid_argument(
          message("indptr decreases after row ", i, ": the matrix is corrupt; rebuild it"));
    }
  });
}

RowsFound inspect_rows(const CsrView& rows, Offset stored, Runtime& runtime) {
  check_offsets(rows, stored, runtime);
  std::atomic<std::uint64_t> fingerprints = 0;
  std::atomic<bool> untidy = false, loops = false;
  std::vector<std::vector<std::uint64_t>> seen(runtime.threads());
  runtime.for_ranges(rows.n, rows.grain(), [&](Offset begin, Offset end, int thread) {
    const Index first = Index(begin), last = Index(end);
    const EntryScan scan = GRAPHREG_DISPATCH(scan_entries)(rows.n, rows.offsets, rows.columns,
                                                           rows.weights, first, last);
    fingerprints += scan.fingerprints;
    if (scan.has_loops) loops = true;
    if (scan.has_odd_entries && has_zeros(rows, first, last)) untidy = true;
    if (scan.is_sorted) return;
    seen[thread].resize(rows.n / 64 + 1);
    for (Index i = first; i < last && !untidy; ++i) {
      const Index* const row = rows.columns + rows.offsets[i];
      if (has_repeats(row, rows.columns + rows.offsets[i + 1], seen[thread])) untidy = true;
    }
  });
  return {!untidy && fingerprints == 0, loops};
}

}  // namespace graphreg
