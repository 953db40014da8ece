#include "regularize/iterated_laplacian.hpp"

#include <cfloat>

#include "regularize/spectral_fit.hpp"

namespace graphreg {
namespace {

// W_g, times the largest degree. Weights that have to be clamped leave the fit to the wide form.
Csr without_density(const CsrView& graph, Runtime& runtime) {
  const Vector degrees = row_sums(graph, runtime);
  const double most = degrees.maxCoeff();
  return reweighted(graph, runtime, [&](Index i, Offset e) {
    const auto [low, high] = std::minmax(degrees[i], degrees[graph.columns[e]]);
    return std::clamp(graph.weights[e] / low * std::min(most / high, DBL_MAX), DBL_MIN, DBL_MAX);
  });
}

}  // namespace

Report fill_by_iterated_laplacian(const LabelledComponent& component, int power, double mu,
                                  const SolveOptions& options, Runtime& runtime) {
  return fill_component(component, 1, false, runtime, [&](Fit& fit) {
    const Csr graph = without_density(component.laplacian(runtime)->graph(), runtime);
    const auto a = Operator::in_safe_units(std::make_shared<Laplacian>(graph.view(), runtime),
                                           graph.view(), true, runtime);
    const Vector roots = a->null_vector() / a->null_vector()(fit.rows).maxCoeff();
    fit.log_noise = std::log(mu);
    fit.targets.array().colwise() *= roots(fit.rows).array();
    fit.output_scales = roots.cwiseInverse();
    KernelForm form(a, options);
    return SpectralFit(component, fit, {power, 0, true}, form, runtime).solve();
  });
}

}  // namespace graphreg
