#include "regularize/iterated_laplacian.hpp"

#include <cfloat>

#include "regularize/spectral_fit.hpp"

namespace graphreg {
namespace {

// W_g, times the least degree so that it cannot overflow.
Csr without_density(const CsrView& graph, Runtime& runtime) {
  const Vector degrees = row_sums(graph, runtime);
  const double least = degrees.minCoeff();
  Csr result = Csr::with_row_lengths(
      graph.n, [&](Index i) { return graph.offsets[i + 1] - graph.offsets[i]; }, runtime);
  for_rows(graph, runtime, [&](Index i, int) {
    for (Offset e = graph.offsets[i], out = result.offsets[i]; e < graph.offsets[i + 1];
         ++e, ++out) {
      const auto [low, high] = std::minmax(degrees[i], degrees[graph.columns[e]]);
      result.columns[out] = graph.columns[e];
      result.weights[out] = std::max(graph.weights[e] / low * (least / high), DBL_MIN);
    }
  });
  return result;
}

}  // namespace

Report fill_by_iterated_laplacian(const LabelledComponent& component, int power, double mu,
                                  const SolveOptions& options, Runtime& runtime) {
  return fill_component(component, 1, false, runtime, [&](Fit& fit) {
    const Csr graph = without_density(component.laplacian(runtime)->graph(), runtime);
    const auto a = std::make_shared<Operator>(std::make_shared<Laplacian>(graph.view(), runtime),
                                              true, runtime);
    const Vector roots = a->null_vector() / a->null_vector()(fit.rows).maxCoeff();
    fit.log_noise = std::log(mu);
    fit.targets.array().colwise() *= roots(fit.rows).array();
    fit.output_scales = roots.cwiseInverse();
    return solve_spectral_fit(fit, a, {power, 0, true}, options, runtime);
  });
}

}  // namespace graphreg
