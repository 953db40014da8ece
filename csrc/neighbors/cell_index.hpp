#pragma once

#include "neighbors/cell_scan.hpp"

namespace graphreg {

// Search among dense points of many dimensions, by products of sketches between k-means cells.
//
// Exact search skips only what lower bounds rule out. Approximate search also skips the cells whose
// margin takes up more than a certain share of a query's reach. It finds the true neighbours of a
// sample of the queries, and takes the least share at which enough of those are found.
class CellIndex final : public Searcher {
 public:
  CellIndex(const Points& points, const SearchOptions& options, Runtime& runtime);

  void search(const Points* queries, Collector& collector, Runtime& runtime) const override;
  Recall fill(const Points* queries, NearestLists& lists, Runtime& runtime) const override;

 private:
  struct Sample;

  CellIndex(const Points& points, const SearchOptions& options, Random random, Runtime& runtime);
  Blocks arrange(const Points* queries, Runtime& runtime) const;
  SketchedPoints asking(const Points* queries, const Blocks& arranged) const;
  CellScan scan(SketchedPoints queries, Collector& collector, Runtime& runtime) const;
  bool is_affordable(double pairs) const;
  Sample search_sample(SketchedPoints queries, Index k, Runtime& runtime) const;

  Points points_;
  SearchOptions options_;
  Sketcher sketcher_;
  Cells cells_;
  Buffer<Index> cell_of_;
  Blocks blocks_;
};

}  // namespace graphreg
