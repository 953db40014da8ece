#pragma once

#include <optional>

#include "linalg/solver.hpp"
#include "pnorm/linearization.hpp"

namespace graphreg::pnorm {

// Solves the linear system of a Newton step: a Laplacian whose weights are the edges' slopes.
class StepSolver {
 public:
  // Borrows the slopes, which may change between solves.
  StepSolver(const Network& network, const double* slopes, Method method, Runtime& runtime);

  Method method() const { return method_; }
  // By how many binary digits a cluster's edges may outweigh its ties before it needs extra care.
  int safe_contrast() const { return method_ == Method::kCholesky ? 26 : 20; }

  // Finds the step that cancels the lines' inflow to the given relative accuracy, leaving pinned
  // rows where they are. Returns the number of CG iterations.
  int solve(const Linearization& lines, const SpanningTree* tree, double accuracy, Block& step,
            Runtime& runtime);

 private:
  void merge_parallel_edges(Runtime& runtime);
  bool has_drifted(const Buffer<float>& diagonal) const;

  const Network& network_;
  const double* slopes_;
  Csr merged_;  // for a contracted network: without parallel edges, or edges to the held row
  Buffer<double> anchors_;
  std::vector<float> built_diagonal_;  // when the coarse levels were last built
  std::optional<Setup> setup_;
  Method method_;
};

}  // namespace graphreg::pnorm
