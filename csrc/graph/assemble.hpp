#pragma once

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
};

// Both return symmetric rows, sorted, without loops or zeros, or throw InvalidEdge.
Csr assemble_matrix(const Entries& entries, const MatrixRules& rules, Runtime& runtime);
Csr assemble_edges(const Entries& entries, Merge duplicates, Runtime& runtime);

}  // namespace graphreg
