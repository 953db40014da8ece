#pragma once

#include "linalg/solver.hpp"
#include "spectral/blocks.hpp"
#include "spectral/series.hpp"

namespace graphreg {

// A connected graph's Laplacian L, or its normalised one D^-1/2 L D^-1/2, divided by a bound on its
// eigenvalues. This matrix is called A here, and its spectrum lies in [0, 1].
class Operator {
 public:
  // Ties under this share of the heaviest weight amplify rounding enough to spoil an answer.
  static constexpr double kFaint = 1e-6;
  // A number below this, or its inverse, has too little room left in a double.
  static constexpr double kNearUnderflow = 1e-295;

  // Blocks that a run of calls can share, to spare the page faults of fresh ones.
  using Scratch = std::vector<Block>;

  Operator(std::shared_ptr<const Laplacian> laplacian, bool normalized, Runtime& runtime);
  // The same, but in other units if it would underflow. `given` is what the Laplacian was made of.
  static std::shared_ptr<const Operator> in_safe_units(std::shared_ptr<const Laplacian> laplacian,
                                                       const CsrView& given, bool normalized,
                                                       Runtime& runtime);

  Index n() const { return graph().n; }
  const CsrView& graph() const { return laplacian_->graph(); }
  bool has_uneven_weights() const { return !laplacian_->range().is_even(); }
  // Whether some part of the graph hangs by edges of at most `share` of the heaviest.
  bool hangs_by(double share, Runtime& runtime) const;
  // Whether some part hangs by weights so small that they, or their inverses, lose digits.
  bool underflows(Runtime& runtime) const;
  // The caller's eigenvalues are A's times exp(log_unit).
  double log_unit() const { return log_unit_; }
  double mean_eigenvalue() const { return mean_eigenvalue_; }
  double least_diagonal() const { return least_diagonal_; }
  // Of length 1.
  const Vector& null_vector() const { return null_vector_; }
  // A x = b is L (x / root_masses) = b current_scales, row by row.
  const Vector& root_masses() const { return root_masses_; }
  Vector current_scales() const { return inverse_root_masses_.cwiseQuotient(row_scales_); }

  // Rough nanoseconds, by which to choose between methods.
  double product_cost(Offset columns) const;
  double solve_cost(Offset columns) const { return 70 * product_cost(columns); }

  Dense matrix() const;
  Csr assembled_power(int m, Runtime& runtime) const;
  // A^m x.
  Dense power(int m, DenseIn x, Runtime& runtime) const;
  // series(A) x on the complement of `excluded`, which must span the eigenvectors below the
  // series's interval.
  Dense apply(const Series& series, DenseIn x, DenseIn excluded, Runtime& runtime) const;
  // The same in place, for an x that is orthogonal to `excluded` already.
  void filter(const Series& series, DenseOut x, DenseIn excluded, Scratch& scratch,
              Runtime& runtime) const;
  // The mean of z' T_j(2 A - 1) z over the columns z of `probes`, for each j < count.
  Vector moments(DenseIn probes, int count, Runtime& runtime) const;

 private:
  friend class Inverse;

  bool hangs_by_weight(double faint, Runtime& runtime) const;
  // Blocks hold M^-1/2 x, where the mass M is 1 or D. On them, A is a multiple of M^-1 L.
  void step(Terms terms, const Block& x, const Block& source, Block& out, Runtime& runtime) const;

  std::shared_ptr<const Laplacian> laplacian_;
  Vector root_masses_, inverse_root_masses_, row_scales_, null_vector_;
  double log_unit_, mean_eigenvalue_, least_diagonal_;
  Index heaviest_row_;
  bool is_normalized_;
};

// (A + diag(anchors))^-1, where an infinite anchor holds its row at 0. Without anchors, it is the
// pseudo-inverse of A.
class Inverse {
 public:
  Inverse(const Operator& a, const Vector& anchors, const SolveOptions& options, Runtime& runtime);

  Dense apply(DenseIn x, Runtime& runtime);
  // The same in place, times `factor`. Without anchors, x must be orthogonal to the null vector.
  void solve(DenseOut x, double factor, Runtime& runtime);
  void set_tol(double tol) { system_.set_tol(tol); }

  bool used_cg() const { return system_.method() == Method::kCg; }
  // Of all the solves so far.
  bool converged = true;
  int most_iterations = 0;
  double residual = 0;

 private:
  static Buffer<double> in_graph_units(const Operator& a, const Vector& anchors);

  const Operator& a_;
  bool is_pseudo_;
  AnchoredSystem system_;
};

}  // namespace graphreg
