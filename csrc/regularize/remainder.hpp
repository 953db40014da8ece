#pragma once

#include "spectral/penalty.hpp"
#include "spectral/spectrum.hpp"

namespace graphreg {

// The kernel S^+ on the complement of the known eigenvectors, times the charge at reference(). It
// is applied as a polynomial or as repeated solves, whichever is cheaper. The spectrum must not
// grow while this lives.
class Remainder {
 public:
  Remainder(const Operator& a, const Spectrum& spectrum, const Penalty& penalty,
            const SolveOptions& options, Runtime& runtime);

  // The eigenvalue from which the remainder starts, where that is known.
  static double reference(const Operator& a, const Spectrum& spectrum, const Penalty& penalty);

  bool is_usable() const { return series_ || (inverse_ && inverse_->converged); }
  // The finest accuracy that is of use. Accuracies are relative to the kernel's largest value.
  double finest() const;
  // Whether spread() errs in the same way every time, so that refinement cannot mend it.
  bool is_biased() const { return series_.has_value(); }
  // The relative error of among() at its best.
  double accuracy() const { return accuracy_; }
  int iterations() const { return series_ ? series_->degree() : inverse_->most_iterations; }

  // The kernel's columns at `rows`, combined by `coefficients`.
  Dense spread(const std::vector<Index>& rows, DenseIn coefficients, double accuracy,
               Runtime& runtime);
  // The kernel among `rows`. What is known from the last call is reused if they have only grown.
  // A rough one takes about half the time, and is good only as a preconditioner.
  const Dense& among(const std::vector<Index>& rows, bool rough, Runtime& runtime);

 private:
  void place(const std::vector<Index>& rows, DenseIn coefficients, DenseOut x,
             Runtime& runtime) const;
  void solve(int times, DenseOut x, double accuracy, Runtime& runtime);
  void fill_columns(const std::vector<Index>& rows, Offset old, Runtime& runtime);
  void fill_from_roots(const std::vector<Index>& rows, Runtime& runtime);

  const Operator& a_;
  const Dense& known_;
  int power_;
  double reference_, accuracy_;
  std::optional<Series> series_, root_series_;
  std::optional<Inverse> inverse_;
  std::vector<Index> rows_;
  Dense among_;
  bool is_rough_ = false;
};

}  // namespace graphreg
