#pragma once

#include "neighbors/kd_kernels.hpp"
#include "neighbors/searcher.hpp"

namespace graphreg {

// A balanced kd-tree with full leaves and a tight box at each node, for dense points of at most
// kMaxTreeDimension dimensions.
class KdTree final : public Searcher {
 public:
  KdTree(const Points& points, Runtime& runtime);

  void search(const Points* queries, Collector& collector, Runtime& runtime) const override;
  Recall fill(const Points* queries, NearestLists& lists, Runtime& runtime) const override;

 private:
  template <int kWidth>
  void build(const Points& points, Runtime& runtime);
  KdView view() const {
    return {dimension_, leaves_, boxes_.data(), coordinates_.data(), ids_.data()};
  }

  int dimension_;
  Index leaves_;
  Buffer<double> boxes_, coordinates_;
  Buffer<Index> ids_;
};

}  // namespace graphreg
