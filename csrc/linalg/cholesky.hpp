#pragma once

#include <memory>

#include "linalg/corrector.hpp"

namespace graphreg {

// What a factorisation would cost at most, found in one pass and without ordering anything.
struct FillBound {
  FillBound(const CsrView& graph, Runtime& runtime);

  double in_reverse_order;  // operations, if the rows are eliminated from last to first
  double with_best_order;
};

// The position of each row in an order of elimination that keeps the factor sparse.
using EliminationOrder = std::vector<Index>;
EliminationOrder elimination_order(const CsrView& graph, const FillBound& bound, Runtime& runtime);
// What a factorisation in that order takes, or infinity if the factor cannot fit.
// It may stop counting once there are `enough`.
double count_operations(const CsrView& graph, const EliminationOrder& order, double enough,
                        Runtime& runtime);

// Eigen's sparse LDL^T of L + diag(anchors). It is immutable, so threads may share one.
class Cholesky {
 public:
  // Throws TooLarge, before factorising, if the factor cannot fit.
  Cholesky(const CsrView& graph, const double* anchors,
           std::shared_ptr<const EliminationOrder> order, Runtime& runtime);

  bool has_anchors(const double* anchors) const;
  // Always so for positive weights, but for rounding.
  bool is_definite() const;
  // Adds A^-1 r to x, and returns the largest change in each column.
  PerColumn add_solution(const double* r, Block& x, Runtime& runtime) const;

 private:
  struct Factor;
  std::vector<double> anchors_;
  std::shared_ptr<const EliminationOrder> order_;
  std::shared_ptr<const Factor> factor_;
};

class CholeskyCorrector final : public Corrector {
 public:
  explicit CholeskyCorrector(std::shared_ptr<const Cholesky> factor) : factor_(std::move(factor)) {}

  Correction correct(Residual& residual, const Goal&, int, Block& x, Runtime& runtime) override {
    return {0, factor_->add_solution(residual.values.data(), x, runtime)};
  }

 private:
  std::shared_ptr<const Cholesky> factor_;
};

}  // namespace graphreg
