#include "neighbors/inverted_index.hpp"

#include "base/errors.hpp"
#include "base/machine.hpp"

namespace graphreg {
namespace {

// Loads a point's entries and returns its squared norm. Under the cosine metric that is exactly 1,
// so that rows with nothing in common tie.
double load_entries(const Points& points, Index i, std::vector<double>& values) {
  values.resize(points.row(i).size);
  points.load(i, values.data());
  if (points.metric() == Metric::kCosine) return 1;
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
}

}  // namespace

InvertedIndex::InvertedIndex(const Points& points, Runtime& runtime)
    : points_(points), squared_norms_(points.size()) {
  require_memory(12.0 * points.dimension(), message("Indexing ", points.dimension(), " columns"));
  Buffer<Index> counts(points.dimension(), 0);
  for (Index i = 0; i < points.size(); ++i) {
    const Row row = points.row(i);
    for (int e = 0; e < row.size; ++e) ++counts[row.columns[e]];
    if (i % 1024 == 0) runtime.poll();
  }
  transposed_ =
      Csr::with_row_lengths(points.dimension(), [&](Index j) { return counts[j]; }, runtime);
  std::vector<double> values;
  for (Index i = points.size() - 1; i >= 0; --i) {
    squared_norms_[i] = load_entries(points, i, values);
    const Row row = points.row(i);
    for (int e = 0; e < row.size; ++e) {
      const Offset slot = transposed_.offsets[row.columns[e]] + --counts[row.columns[e]];
      transposed_.columns[slot] = i;
      transposed_.weights[slot] = values[e];
    }
    if (i % 1024 == 0) runtime.poll();
  }
}

void InvertedIndex::search(const Points* queries, Collector& collector, Runtime& runtime) const {
  const Points& asking = queries ? *queries : points_;
  const Index n = points_.size();
  const CsrView postings = transposed_.view();
  const double* const norms = squared_norms_.data();
  const Index* const groups = collector.groups();
  std::vector<std::vector<double>> products_of(runtime.threads());
  const Offset grain = 1 + (1 << 20) / (n + postings.entries() / 16);
  runtime.for_ranges(asking.size(), grain, [&](Offset begin, Offset end, int thread) {
    products_of[thread].resize(n);
    double* const products = products_of[thread].data();
    std::vector<double> values;
    for (Index i = Index(begin); i < end; ++i) {
      double reach = collector.reach(i);
      if (reach < 0) continue;
      const double norm = load_entries(asking, i, values);
      const Row row = asking.row(i);
      for (int e = 0; e < row.size; ++e) {
        const double value = 2 * values[e];
        const Offset last = postings.offsets[row.columns[e] + 1];
#pragma GCC unroll 4
        for (Offset p = postings.offsets[row.columns[e]]; p < last; ++p) {
          products[postings.columns[p]] += value * postings.weights[p];
        }
      }
      // Products cancel, so they only rule points out; those left are measured entry by entry.
      constexpr double kSafe = 1 - 1e-9;
      for (Index j = 0; j < n; ++j) {
        if ((norm + norms[j]) * kSafe - products[j] > reach) [[likely]]
          continue;
        if ((!queries && j == i) || (groups && groups[i] == groups[j])) continue;
        const double squared =
            products[j] == 0 ? norm + norms[j] : asking.squared_distance(i, points_, j);
        collector.offer(i, j, squared, thread);
        reach = collector.reach(i);
      }
      std::fill_n(products, n, 0.0);
    }
    runtime.report(kSearchStage, double(end) / asking.size());
  });
}

}  // namespace graphreg
