#include "regularize/poisson.hpp"

#include "regularize/fit.hpp"
#include "spectral/operator.hpp"

namespace graphreg {

Report fill_by_poisson(const LabelledComponent& component, const SolveOptions& options,
                       Runtime& runtime) {
  // Any positive gamma says that the answer does not pass through the labels.
  return fill_component(component, 1, false, runtime, [&](const Fit& fit) {
    const Operator a(component.laplacian(runtime), false, runtime);
    // The sources sum to zero but for rounding, which a held label drains without harm.
    const Vector degrees = row_sums(a.graph(), runtime);
    Vector anchors = Vector::Zero(a.n());
    anchors[*std::ranges::max_element(fit.rows, {}, [&](Index i) { return degrees[i]; })] = kHeld;
    Inverse inverse(a, anchors, options, runtime);
    Dense f = Dense::Zero(a.n(), component.columns);
    f(fit.rows, Eigen::all) = fit.counts.asDiagonal() * fit.targets;
    f = inverse.apply(f, runtime);
    f.rowwise() -= (degrees.transpose() / degrees.sum() * f).eval();
    f *= std::exp(-a.log_unit());
    const bool is_finite = f.allFinite();
    return Attempt{std::move(f),
                   {inverse.converged && is_finite, inverse.used_cg(), inverse.most_iterations,
                    inverse.residual}};
  });
}

}  // namespace graphreg
