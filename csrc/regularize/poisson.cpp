#include "regularize/poisson.hpp"

#include <cfloat>

#include "regularize/time_limits.hpp"
#include "regularize/wide_form.hpp"

namespace graphreg {
namespace {

Attempt by_the_solver(const Fit& fit, const Operator& a, bool has_faint_ties,
                      const SolveOptions& options, Runtime& runtime) {
  // The sources sum to zero but for rounding, which a held label drains.
  const Vector degrees = row_sums(a.graph(), runtime);
  Vector anchors = Vector::Zero(a.n());
  anchors[*std::ranges::max_element(fit.rows, {}, [&](Index i) { return degrees[i]; })] = kHeld;
  Inverse inverse(a, anchors, options, runtime);
  const auto response = [&](DenseIn sources) {
    Dense f = Dense::Zero(a.n(), sources.cols());
    f(fit.rows, Eigen::all) = fit.counts.asDiagonal() * sources;
    inverse.solve(f, 1, runtime);
    return f;
  };
  Dense f = response(fit.targets);
  // Where the sources in a faintly tied cluster cancel, their rounding sets its level.
  double error = 0;
  if (has_faint_ties) {
    const Eigen::ArrayXd sizes = f.cwiseAbs().colwise().maxCoeff();
    error = DBL_EPSILON * largest_entry(response(Vector::Ones(fit.k()))) /
            (sizes > 0).select(sizes, INFINITY).minCoeff();
  }
  f.rowwise() -= (degrees.transpose() / degrees.sum() * f).eval();
  f *= std::exp(-a.log_unit());
  const bool is_right = inverse.converged && f.allFinite() && error <= Attempt::kAim * options.tol;
  return {std::move(f),
          {is_right, inverse.used_cg(), inverse.most_iterations, inverse.residual, error}};
}

}  // namespace

Report fill_by_poisson(const LabelledComponent& component, const SolveOptions& options,
                       Runtime& runtime) {
  // Any positive gamma says that the answer does not pass through the labels.
  return fill_component(component, 1, false, runtime, [&](const Fit& fit) {
    const Operator a(component.laplacian(runtime), false, runtime);
    const bool has_faint_ties = a.hangs_by(Operator::kFaint, runtime);
    Attempt attempt = by_the_solver(fit, a, has_faint_ties, options, runtime);
    if (attempt.report.converged || !has_faint_ties) return attempt;
    const double budget = patience(options, SolveOptions().max_iterations);
    return poisson_in_wide_numbers(component, fit, budget, runtime).value_or(std::move(attempt));
  });
}

}  // namespace graphreg
