#pragma once

#include "regularize/centring.hpp"
#include "spectral/dense.hpp"

namespace graphreg {

// One component's labels, centred, with the repeats of a vertex merged into their mean. The answer
// f minimises the sum of count (f - target)^2 / noise, plus f'Sf; a noise of 0 interpolates.
struct Fit {
  // The noise is k gamma.
  Fit(const LabelledComponent& component, const Centring& centring, double gamma, bool zero_mean);

  Index k() const { return Index(rows.size()); }
  bool is_iterated() const { return output_scales.size() > 0; }
  double largest_scale() const { return is_iterated() ? output_scales.maxCoeff() : 1; }
  // The largest change that `change` makes to the answer.
  double size_of(DenseIn change) const;
  // 1, or a thousandth of the values' size if they overshoot the labels' range that far.
  double allowance(DenseIn values) const { return std::max(1.0, size_of(values) / 1000); }
  // An error in `values`, relative to their allowance.
  double relative(double error, DenseIn values) const;
  // The largest of `errors`, each relative to the labels' range or to its own row of `values`.
  double by_rows(DenseIn errors, DenseIn values) const;
  // The least such error that explains how far `values` are from a mean of zero, if they need one.
  double imbalance(const Vector& null_vector, DenseIn values) const;
  // The same fit without its j-th row, which must have one label. The noise stays as it is.
  Fit without(Index j) const;

  std::vector<Index> rows;  // in the order of their first labels
  Vector counts;
  Dense targets;
  double log_noise;
  bool mean_zero;
  Vector output_scales;  // only IterLap has them; its answer is f times these
};

// What one way of solving a Fit came to.
struct Attempt {
  // Methods work until their estimate of the error is under tol times the first, and where they
  // cannot, the second will do.
  static constexpr double kAim = 10, kAccepted = 100;

  // The fast forms allow an error in proportion to the largest value. On uneven weights that may be
  // an outlier's, and no excuse for the other rows.
  void withdraw_allowance(const Fit& fit, double tol) {
    if (report.error == 0) return;
    report.error *= fit.allowance(values);
    report.converged &= report.error <= kAccepted * tol;
  }

  Dense values;
  Report report{.converged = false, .residual = INFINITY, .error = INFINITY};
};

// Writes the values in the caller's units; NaN if there are none.
Report deliver(const Attempt& attempt, const Fit& fit, const Centring& centring,
               const LabelledComponent& component, Runtime& runtime);

// Returns deliver(solve(fit)), unless all labels agree and so are the answer already.
template <class Solve>
Report fill_component(const LabelledComponent& component, double gamma, bool mean_zero,
                      Runtime& runtime, const Solve& solve) {
  const Centring centring(component);
  if (centring.is_constant()) {
    component.fill_with_first_label(runtime);
    return {};
  }
  component.focus(runtime, 0, 1);
  Fit fit(component, centring, gamma, mean_zero);
  // Nothing is left to find if all rows are given, or if the only target is the labels' mean.
  const bool is_plain = (gamma == 0 && fit.k() == component.n) || fit.k() == 1;
  const Attempt attempt =
      is_plain ? Attempt{Dense::Zero(component.n, component.columns), {}} : solve(fit);
  return deliver(attempt, fit, centring, component, runtime);
}

}  // namespace graphreg
