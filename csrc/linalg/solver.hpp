#pragma once

#include <optional>

#include "linalg/refine.hpp"
#include "linalg/setup.hpp"

namespace graphreg {

struct SolveOptions {
  double tol = 1e-8;
  int max_iterations = 1000;
  Method method = Method::kAuto;
};

// A connected graph with at least one edge, ready for any number of solves from any threads.
class Laplacian {
 public:
  // Borrows the graph's arrays.
  Laplacian(const CsrView& graph, Runtime& runtime);

  const CsrView& graph() const { return setup_->graph(); }
  const WeightRange& range() const { return range_; }
  // graph() has the caller's weights divided by this. It is 1 unless they could overflow.
  double weight_unit() const { return weight_unit_; }

 private:
  friend class AnchoredSystem;

  WeightRange range_;
  double weight_unit_ = 1;
  Csr rescaled_;
  std::unique_ptr<Setup> setup_;
};

// (L + diag(anchors)) x = b, where an infinite anchor holds x at the value it is given. At least
// one anchor must be positive, and finite ones at most kStiffestAnchor times the heaviest weight.
class AnchoredSystem {
 public:
  static constexpr double kStiffestAnchor = 1e15;

  struct Result : Outcome {
    PerColumn reference;  // what the residual is relative to
    PerColumn residual;
    double sum_reference = 0, sum_residual = 0;  // see also_solve_sum
  };

  AnchoredSystem(const Laplacian& laplacian, Buffer<double> anchors, const SolveOptions& options,
                 Runtime& runtime);

  Method method() const { return method_; }
  void set_tol(double tol) { options_.tol = tol; }
  // Holds the sum of the columns, each times its weight, to the same goals as they. So a column
  // that is such a sum needs no solve of its own.
  void also_solve_sum(const PerColumn& weights) { sum_weights_ = weights; }
  // Holds this column, if any, to the goal on its error alone.
  void waive_residual(std::optional<int> column) { waived_ = column; }

  // x must be zero on the rows that are not held. It ends with a relative residual of at most tol,
  // and with errors estimated below 10 tol times `scale` or its largest value, whichever is larger.
  Result solve(const Block& b, Block& x, const PerColumn& scale, Runtime& runtime);
  // For an x made of solutions: measures its residual, and improves it only if that is too large.
  Result confirm(const Block& b, Block& x, const PerColumn& scale, const Result& solved,
                 Runtime& runtime);

 private:
  Goal goal(const PerColumn& scale, const Result& references) const;
  Result measured(Result result, const Outcome& outcome, const Residual& residual,
                  Runtime& runtime) const;

  CsrView graph_;
  Buffer<double> anchors_;
  SolveOptions options_;
  PerColumn sum_weights_{};
  std::optional<int> waived_;
  Method method_;
  std::unique_ptr<Corrector> corrector_;
};

}  // namespace graphreg
