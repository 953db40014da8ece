#include "neighbors/inverted_index.hpp"

#include <numeric>
#include <span>
#include <utility>

#include "base/errors.hpp"
#include "base/machine.hpp"
#include "graph/scatter.hpp"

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
  const Index n = points.size();
  const auto starts =
      prefix_sums<Offset>(n, [&](Offset i) { return points.row(Index(i)).size; }, runtime);
  Buffer<double> loaded(starts[n]);
  runtime.for_ranges(n, CsrView{n, starts.data()}.grain(), [&](Offset begin, Offset end, int) {
    std::vector<double> values;
    for (Index i = Index(begin); i < end; ++i) {
      squared_norms_[i] = load_entries(points, i, values);
      std::ranges::copy(values, &loaded[starts[i]]);
    }
  });
  const auto by_column = [&](Offset i, const auto& emit) {
    const Row row = points.row(Index(i));
    for (int e = 0; e < row.size; ++e) emit(row.columns[e], Index(i), loaded[starts[i] + e]);
  };
  transposed_ = scatter_rows(points.dimension(), n, starts[n], by_column, runtime);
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

void InvertedIndex::scan(const Points* queries, Collector& collector, Runtime& runtime) const {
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

// Of the points that share no column with a query, only the `wanted` of least norm are offered.
template <class Taker>
void InvertedIndex::search_postings(const Points* queries, Taker& collector, Index wanted,
                                    double postings, Runtime& runtime) const {
  const Points& asking = queries ? *queries : points_;
  const Index n = points_.size();
  const Index* const groups = collector.groups();
  // The next rank of another group, so that a query passes over its own in long strides.
  std::vector<Index> next_other(groups ? n : 0, n);
  for (Index rank = Index(next_other.size()) - 2; rank >= 0; --rank) {
    const bool is_same = groups[by_norm_[rank]] == groups[by_norm_[rank + 1]];
    next_other[rank] = is_same ? next_other[rank + 1] : rank + 1;
  }
  std::vector<std::vector<double>> products_of(runtime.threads());
  const Offset grain = 1 + Offset((1 << 17) / (postings + 10.0 * std::min(wanted, 1000)));
  runtime.for_ranges(asking.size(), grain, [&](Offset begin, Offset end, int thread) {
    std::vector<double>& products = products_of[thread];
    products.resize(n);
    std::vector<double> values;
    for (Index i = Index(begin); i < end; ++i) {
      if (collector.reach(i) < 0) continue;
      const Row row = asking.row(i);
      const double norm = load_entries(asking, i, values);
      const auto is_own = [&](Index j) {
        return groups ? groups[i] == groups[j] : !queries && i == j;
      };
      add_products(row.columns, values, n, products.data());
      for (Index rank = 0, offered = 0; rank < n && offered < wanted;) {
        const Index j = by_norm_[rank];
        if (norm + squared_norms_[j] > collector.reach(i)) break;
        rank = groups && is_own(j) ? next_other[rank] : rank + 1;
        if (products[j] != 0 || is_own(j)) continue;
        collector.offer(i, j, norm + squared_norms_[j], thread);
        ++offered;
      }
      for (const Index column : std::span(row.columns, row.size)) {
        for (Offset p = transposed_.offsets[column]; p < transposed_.offsets[column + 1]; ++p) {
          const Index j = transposed_.columns[p];
          const double product = std::exchange(products[j], 0), both = norm + squared_norms_[j];
          if (both * (1 - 1e-9) - product > collector.reach(i) || product == 0 || is_own(j))
            continue;
          collector.offer(i, j, squared_distance(asking, i, points_, j, both, product), thread);
        }
      }
    }
    runtime.report(kSearchStage, double(end) / asking.size());
  });
}

template <class Taker>
void InvertedIndex::search_cheaply(const Points* queries, Taker& collector, Index wanted,
                                   Runtime& runtime) const {
  const double postings = mean_postings(queries ? *queries : points_);
  if (kCostOfPosting * postings > points_.size()) return scan(queries, collector, runtime);
  search_postings(queries, collector, wanted, postings, runtime);
}

void InvertedIndex::search(const Points* queries, Collector& collector, Runtime& runtime) const {
  search_cheaply(queries, collector, collector.groups() ? 1 : points_.size(), runtime);
}

Recall InvertedIndex::fill(const Points* queries, NearestLists& lists, Runtime& runtime) const {
  search_cheaply(queries, lists, lists.k, runtime);
  return {};
}

}  // namespace graphreg
