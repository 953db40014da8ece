#pragma once

#include "graph/csr.hpp"
#include "neighbors/searcher.hpp"

namespace graphreg {

// Exact search among sparse rows. The transposed matrix gives a query's products with all the
// points at the cost of the entries that they share. Where few pairs share a column, the nearest
// are found without looking at the other pairs.
class InvertedIndex final : public Searcher {
 public:
  InvertedIndex(const Points& points, Runtime& runtime);

  void search(const Points* queries, Collector& collector, Runtime& runtime) const override;
  Recall fill(const Points* queries, NearestLists& lists, Runtime& runtime) const override;

 private:
  template <class Taker>
  void search_cheaply(const Points* queries, Taker& collector, Index wanted,
                      Runtime& runtime) const;
  template <class Taker>
  void search_postings(const Points* queries, Taker& collector, Index wanted, double postings,
                       Runtime& runtime) const;
  void scan(const Points* queries, Collector& collector, Runtime& runtime) const;
  void add_products(const Index* columns, const std::vector<double>& values, Index end,
                    double* products) const;
  double mean_postings(const Points& asking) const;

  Points points_;
  Csr transposed_;
  Buffer<double> squared_norms_;
  std::vector<Index> by_norm_;  // the points, least norm first and then by index
};

}  // namespace graphreg
