#pragma once

#include <algorithm>
#include <numeric>

#include "base/buffer.hpp"
#include "base/errors.hpp"
#include "base/machine.hpp"
#include "base/prefix_sums.hpp"
#include "base/runtime.hpp"
#include "base/types.hpp"

namespace graphreg {

// Borrowed compressed rows. offsets[0] need not be zero, so a run of rows is a view too.
struct CsrView {
  Index n = 0;
  const Offset* offsets = nullptr;
  const Index* columns = nullptr;
  const double* weights = nullptr;

  Offset entries() const { return offsets[n] - offsets[0]; }

  // How many rows make a parallel task worth its overhead.
  Offset grain() const { return 1 + (Offset(n) << 16) / (entries() + n + 1); }
};

struct Csr {
  Buffer<Offset> offsets;
  Buffer<Index> columns;
  Buffer<double> weights;

  // Room for n rows, of which row i has length(i) entries.
  template <class Length>
  static Csr with_row_lengths(Index n, const Length& length, Runtime& runtime) {
    auto starts = prefix_sums<Offset>(n, [&](Offset i) { return length(Index(i)); }, runtime);
    const Offset entries = starts[n];
    return {std::move(starts), Buffer<Index>(entries), Buffer<double>(entries)};
  }

  CsrView view() const {
    return {Index(offsets.size() - 1), offsets.data(), columns.data(), weights.data()};
  }
};

// Runs body(i, thread) for every row, in parallel.
template <class Body>
void for_rows(const CsrView& rows, Runtime& runtime, const Body& body) {
  runtime.for_ranges(rows.n, rows.grain(), [&](Offset begin, Offset end, int thread) {
    for (Index i = Index(begin); i < end; ++i) body(i, thread);
  });
}

// The same edges, of which entry e in row i weighs weight(i, e).
template <class Weight>
Csr reweighted(const CsrView& rows, Runtime& runtime, const Weight& weight) {
  Csr result = Csr::with_row_lengths(
      rows.n, [&](Index i) { return rows.offsets[i + 1] - rows.offsets[i]; }, runtime);
  for_rows(rows, runtime, [&](Index i, int) {
    for (Offset e = rows.offsets[i]; e < rows.offsets[i + 1]; ++e) {
      result.columns[e - rows.offsets[0]] = rows.columns[e];
      result.weights[e - rows.offsets[0]] = weight(i, e);
    }
  });
  return result;
}

// Those of the n x n numbers entry(i, j) that are not zero.
template <class Entry>
Csr compress(Index n, const Entry& entry, Runtime& runtime) {
  const auto for_dense_rows = [&](const auto& body) {
    runtime.for_ranges(n, 8 + (1 << 16) / (Offset(n) + 1), [&](Offset begin, Offset end, int) {
      for (Index i = Index(begin); i < end; ++i) body(i);
    });
  };
  Buffer<Index> lengths(n);
  for_dense_rows([&](Index i) {
    Index length = 0;
    for (Index j = 0; j < n; ++j) length += entry(i, j) != 0;
    lengths[i] = length;
  });
  // A graph keeps a renumbered copy.
  const Offset entries = std::accumulate(lengths.begin(), lengths.end(), Offset(0));
  require_memory(24.0 * double(entries), message("A graph of ", entries / 2, " edges"));
  Csr csr = Csr::with_row_lengths(n, [&](Index i) { return lengths[i]; }, runtime);
  for_dense_rows([&](Index i) {
    Offset e = csr.offsets[i];
    for (Index j = 0; j < n && e < csr.offsets[i + 1]; ++j) {
      const double weight = double(entry(i, j));
      csr.columns[e] = j;
      csr.weights[e] = weight;
      e += weight != 0;
    }
  });
  return csr;
}

}  // namespace graphreg
