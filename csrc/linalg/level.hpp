#pragma once

#include <span>
#include <vector>

#include "graph/csr.hpp"
#include "linalg/kernels.hpp"

namespace graphreg {

// A partition of a level's rows into the rows of a coarser one. Rows without edges are left out.
struct Aggregates {
  static constexpr Index kNone = -1;

  // Fills in the members from `parents`.
  Aggregates(Buffer<Index> row_parents, Index aggregates);

  Index count;
  Buffer<Index> parents;
  Buffer<Index> member_starts;
  Buffer<Index> members;
};

// A graph in single precision, laid out for Gauss-Seidel sweeps. Its rows are cut into parts, one
// for each thread; a sweep is sequential inside a part and uses old values from the others.
struct Level {
  // The weights are divided by `unit`.
  static Level from_graph(const CsrView& graph, double unit, Runtime& runtime);
  // Merges each aggregate into one row, adding up parallel edges.
  Level contract(const Aggregates& aggregates, Runtime& runtime) const;

  std::span<const Edge> row(Index i) const {
    return {edges.data() + starts[i], std::size_t(runs[i].all)};
  }
  // Roughly the cost of one pass over the level, in edges.
  double work() const { return double(entries) + 4.0 * n + 100; }

  // Runs body(rows, part) for every part, in parallel.
  template <class Body>
  void for_parts(Runtime& runtime, const Body& body) const {
    runtime.for_tasks(Offset(parts.size()), [&](Offset part, int) { body(parts[part], part); });
  }

  Index n = 0;
  Offset entries = 0;
  std::vector<Range> parts;
  Buffer<Offset> starts;  // rows are adjacent within a part, but there may be gaps between parts
  Buffer<RowRuns> runs;
  Buffer<Edge> edges;
  Buffer<float> degrees;
  Buffer<float> damping;   // what sweeps add to the diagonal; see kDamping
  Buffer<float> heaviest;  // each row's largest weight
};

}  // namespace graphreg
