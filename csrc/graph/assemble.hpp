#pragma once

#include <cfloat>

#include "graph/csr.hpp"

namespace graphreg {

// Unchecked (source, target, weight) triples. Without `weights` they all weigh 1.
struct Entries {
  Index n = 0;
  Offset count = 0;
  const Index* sources = nullptr;
  const Index* targets = nullptr;
  const double* weights = nullptr;
};

// How several weights for one edge become one. kEqual insists that they agree.
enum class Merge { kEqual, kSum, kMean, kMax, kMin };

struct MatrixRules {
  Merge symmetrize = Merge::kEqual;  // between the entries (i, j) and (j, i)
  Merge repeats = Merge::kSum;       // among entries stored at one place
  double rounding = 0;               // the relative asymmetry that kEqual lets pass

  // The weight of an edge whose entries are `there` and `back`, or throws InvalidEdge.
  double edge_weight(Index i, Index j, double there, double back) const {
    const double low = std::min(there, back), high = std::max(there, back);
    if (symmetrize == Merge::kMax) return high;
    if (symmetrize == Merge::kMin) return low;
    if (symmetrize == Merge::kEqual && high - low > rounding * high + DBL_MIN) {
      refuse_asymmetry(i, j, there, back);
    }
    return high - (high - low) / 2;
  }
  [[noreturn]] static void refuse_asymmetry(Index i, Index j, double there, double back);
};

// The entries as they are, grouped by source. Throws InvalidEdge.
Csr group_by_source(const Entries& entries, Runtime& runtime);

// Both return symmetric rows, sorted, without loops or zeros, or throw InvalidEdge.
Csr assemble_matrix(const Entries& entries, const MatrixRules& rules, Runtime& runtime);
Csr assemble_edges(const Entries& entries, Merge duplicates, Runtime& runtime);

}  // namespace graphreg
