#include "neighbors/inverted_index.hpp"

#include <numeric>
#include <span>
#include <utility>

#include "base/errors.hpp"
#include "base/machine.hpp"

namespace graphreg {
namespace {

// Visiting a point through a column costs about as much as this many steps of a scan over all.
constexpr double kCostOfPosting = 4;

// Loads a point's entries and returns its squared norm. Under the cosine metric that is exactly 1,
// so that rows with nothing in common tie.
double load_entries(const Points& points, Index i, std::vector<double>& values) {
  values.resize(points.row(i).size);
  points.load(i, values.data());
  if (points.metric() == Metric::kCosine) return 1;
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
}

// From the sum of two squared norms and twice the product. Where that cancels most of the norms,
// the pair is measured entry by entry.
double squared_distance(const Points& asking, Index i, const Points& points, Index j, double norms,
                        double product) {
  const double squared = norms - product;
  return squared < norms / 8 ? asking.squared_distance(i, points, j) : squared;
}

}  // namespace

InvertedIndex::InvertedIndex(const Points& points, Runtime& runtime)
    : points_(points), squared_norms_(points.size()), by_norm_(points.size()) {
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
  std::iota(by_norm_.begin(), by_norm_.end(), 0);
  std::ranges::stable_sort(by_norm_, {}, [&](Index i) { return squared_norms_[i]; });
}

// Adds twice the products of one row with each of the points below `end`.
void InvertedIndex::add_products(const Index* columns, const std::vector<double>& values, Index end,
                                 double* products) const {
  const CsrView postings = transposed_.view();
  for (std::size_t e = 0; e < values.size(); ++e) {
    const Index* const first = postings.columns + postings.offsets[columns[e]];
    const Index* const last = postings.columns + postings.offsets[columns[e] + 1];
    const double* const weights = postings.weights + postings.offsets[columns[e]];
    const double value = 2 * values[e];
    const Offset count = std::lower_bound(first, last, end) - first;
#pragma GCC unroll 4
    for (Offset p = 0; p < count; ++p) products[first[p]] += value * weights[p];
  }
}

void InvertedIndex::search(const Points* queries, Collector& collector, Runtime& runtime) const {
  const Points& asking = queries ? *queries : points_;
  const Index n = points_.size();
  const double* const norms = squared_norms_.data();
  const Index* const groups = collector.groups();
  // Among the points themselves, each pair is taken once and serves both of its ends.
  const bool mutual = !queries && !groups;
  // Each thread keeps the reaches that it last saw, which are never too short.
  std::vector<std::vector<double>> products_of(runtime.threads()), reaches_of(runtime.threads());
  const Offset grain = 1 + (1 << 20) / (n + transposed_.view().entries() / 16);
  runtime.for_ranges(asking.size(), grain, [&](Offset begin, Offset end, int thread) {
    products_of[thread].resize(n);
    reaches_of[thread].resize(n, mutual ? kInfinity : -1);
    double *const products = products_of[thread].data(), *const reaches = reaches_of[thread].data();
    std::vector<double> values;
    for (Index i = Index(begin); i < end; ++i) {
      double reach = collector.reach(i);
      if (reach < 0) continue;
      const Index count = mutual ? i : n;
      const double norm = load_entries(asking, i, values);
      add_products(asking.row(i).columns, values, count, products);
      for (Index j = 0; j < count; ++j) {
        const double both = norm + norms[j];
        if (both * (1 - 1e-9) - products[j] > std::max(reach, reaches[j])) [[likely]]
          continue;
        if (groups && groups[i] == groups[j]) continue;
        const double squared = squared_distance(asking, i, points_, j, both, products[j]);
        if (squared <= reach) {
          collector.offer(i, j, squared, thread);
          reach = collector.reach(i);
        }
        if (squared <= reaches[j]) {
          collector.offer(j, i, squared, thread);
          reaches[j] = collector.reach(j);
        }
      }
      std::fill_n(products, count, 0.0);
    }
    runtime.report(kSearchStage, std::pow(double(end) / asking.size(), 1 + mutual));
  });
}

// How many entries of the points a query meets.
double InvertedIndex::mean_postings(const Points& asking) const {
  double total = 0;
  for (Index i = 0; i < asking.size(); ++i) {
    const Row row = asking.row(i);
    for (const Index column : std::span(row.columns, row.size)) {
      total += double(transposed_.offsets[column + 1] - transposed_.offsets[column]);
    }
  }
  return total / asking.size();
}

Recall InvertedIndex::fill(const Points* queries, NearestLists& lists, Runtime& runtime) const {
  const Points& asking = queries ? *queries : points_;
  const Index n = points_.size();
  const double postings = mean_postings(asking);
  if (kCostOfPosting * postings > n) return Searcher::fill(queries, lists, runtime);

  std::vector<std::vector<double>> products_of(runtime.threads());
  const Offset grain = 1 + Offset((1 << 17) / (postings + 10 * lists.k));
  runtime.for_ranges(asking.size(), grain, [&](Offset begin, Offset end, int thread) {
    std::vector<double>& products = products_of[thread];
    products.resize(n);
    std::vector<double> values;
    for (Index i = Index(begin); i < end; ++i) {
      const Row row = asking.row(i);
      const double norm = load_entries(asking, i, values);
      const Index itself = queries ? -1 : i;
      add_products(row.columns, values, n, products.data());
      // Of the points whose product is zero, only the k of least norm can be among the nearest.
      for (Index rank = 0, offered = 0; rank < n && offered < lists.k; ++rank) {
        const Index j = by_norm_[rank];
        if (products[j] != 0 || j == itself) continue;
        lists.offer(i, j, norm + squared_norms_[j]);
        ++offered;
      }
      for (const Index column : std::span(row.columns, row.size)) {
        for (Offset p = transposed_.offsets[column]; p < transposed_.offsets[column + 1]; ++p) {
          const Index j = transposed_.columns[p];
          const double product = std::exchange(products[j], 0), both = norm + squared_norms_[j];
          if (both * (1 - 1e-9) - product > lists.reach(i) || product == 0 || j == itself) continue;
          lists.offer(i, j, squared_distance(asking, i, points_, j, both, product));
        }
      }
    }
    runtime.report(kSearchStage, double(end) / asking.size());
  });
  return {};
}

}  // namespace graphreg
