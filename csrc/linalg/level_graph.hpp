#pragma once

#include <span>
#include <vector>

#include "graph/csr.hpp"
#include "linalg/kernels.hpp"

namespace graphreg {

// Rows cut into ranges of equal work, one for each thread that is worth using. The rows may first
// be cut into phases, of which the threads share one at a time.
class Parts {
 public:
  Parts() = default;
  // entries_before[i] - entries_before[0] counts the entries of the rows [0, i). Ranges begin at
  // multiples of `granule`.
  Parts(Index n, const Offset* entries_before, Index granule, int threads, bool in_phases = false);

  Offset size() const { return Offset(ranges_.size()); }
  Range operator[](Offset part) const { return ranges_[part]; }
  Offset per_phase() const { return per_phase_; }
  Range phase_of(Offset part) const {
    const Offset first = part / per_phase_ * per_phase_;
    return {ranges_[first].begin, ranges_[std::min(first + per_phase_, size()) - 1].end};
  }

  // Both run body(rows, part) for every part, in parallel. A part keeps to one thread.
  template <class Body>
  void run(Runtime& runtime, const Body& body) const {
    runtime.for_tasks(std::min(per_phase_, size()), [&](Offset first, int) {
      for (Offset part = first; part < size(); part += per_phase_) body(ranges_[part], part);
    });
  }
  template <class Body>
  void run_by_phase(Runtime& runtime, const Body& body) const {
    for (Offset first = 0; first < size(); first += per_phase_) {
      runtime.for_tasks(std::min(per_phase_, size() - first),
                        [&](Offset k, int) { body(ranges_[first + k], first + k); });
    }
  }

 private:
  std::vector<Range> ranges_;
  Offset per_phase_ = 1;
};

// Roughly the cost of one pass over a level, in edges.
inline double pass_work(Index n, Offset entries) { return double(entries) + 4.0 * n + 100; }

// A partition of a level's rows into the rows of a coarser one. Rows without edges are left out.
struct Aggregates {
  static constexpr Index kNone = -1;

  // Fills in the members from `parents`.
  Aggregates(Buffer<Index> row_parents, Index aggregates, Runtime& runtime);

  std::span<const Index> members_of(Index i) const {
    return {members.data() + member_starts[i], members.data() + member_starts[i + 1]};
  }

  Index count;
  Buffer<Index> parents;
  Buffer<Index> member_starts;
  Buffer<Index> members;
};

// One level's graph in the form that coarsening works on: compressed rows, with gaps between parts.
struct LevelGraph {
  struct RowWeights {
    float degree, heaviest;
  };

  // Borrows the graph. In single precision, its weights are divided by `unit`.
  static LevelGraph borrow(const CsrView& graph, double unit, Runtime& runtime);
  // Fills in `rows`, which only coarsening needs. A contracted graph has them already.
  void weigh_rows(Runtime& runtime);
  // Merges each aggregate into one row, adding up parallel edges.
  LevelGraph contract(const Aggregates& aggregates, Runtime& runtime) const;

  Index length(Index i) const { return Index(ends[i] - begins[i]); }
  double work() const { return pass_work(n, entries); }
  // The floor keeps every edge an edge. Weights near it are dealt with in scales.hpp.
  float single(double weight) const { return float(std::max(weight * scale, 1e-30)); }
  // Asks for the row's first edges, some time before they are read.
  void prefetch(Index i) const {
    __builtin_prefetch(columns + begins[i]);
    __builtin_prefetch(weights + begins[i]);
    __builtin_prefetch(weights + begins[i] + 8);
  }

  Index n = 0;
  Offset entries = 0;
  double scale = 1;
  const Offset *begins = nullptr, *ends = nullptr;
  const Index* columns = nullptr;
  const double* weights = nullptr;
  Buffer<RowWeights> rows;
  Parts parts;
  Csr storage;  // its offsets hold the begins and then the ends
};

}  // namespace graphreg
