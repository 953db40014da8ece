#pragma once

#include "base/dispatch.hpp"
#include "base/types.hpp"

namespace graphreg {

constexpr int kLeafSize = 8;
// Beyond this, products between cells are faster.
constexpr int kMaxTreeDimension = 7;

// A subtree over the leaves [begin, end). Nodes are numbered in preorder.
struct KdNode {
  Index id, begin, end;

  [[gnu::always_inline]] bool is_leaf() const { return end - begin == 1; }
  [[gnu::always_inline]] Index middle() const { return begin + (end - begin) / 2; }
  [[gnu::always_inline]] KdNode left() const { return {id + 1, begin, middle()}; }
  [[gnu::always_inline]] KdNode right() const {
    return {id + 2 * (middle() - begin), middle(), end};
  }
};

struct KdView {
  int dimension;
  Index leaves;
  const double* boxes;        // [node][dimension][low, high]
  const double* coordinates;  // [leaf][dimension][point]; NaN pads the last leaf
  const Index* ids;           // [leaf][point]; -1 pads the last leaf
};

// The k nearest points to each point of the leaves [begin, end) of `queries`.
struct KdTask {
  KdView tree, queries;
  bool skip_same_id;
  Index begin, end, k;
  double* scratch;  // 2 * k * kLeafSize, aligned to a cache line
  Index* indices;   // [query id][k]
  double* squared;
};

struct KdKernels {
  void (*nearest)(const KdTask& task);
};

GRAPHREG_DECLARE_PER_ISA(const KdKernels& kd_kernels())

}  // namespace graphreg
