#include "regularize/own_matrix.hpp"

#include <optional>

#include "base/errors.hpp"
#include "graph/invalid_edge.hpp"
#include "regularize/dominant_matrix.hpp"
#include "regularize/signed_laplacian.hpp"
#include "regularize/vertex_form.hpp"

namespace graphreg {
namespace {

// This many of Jacobi's iterations take about as long as finding an order of elimination.
constexpr double kIterationsOfOrdering = 300;

SignedLaplacian part_of(const CsrView& matrix, const LabelledComponent& component,
                        const Graph& graph, Runtime& runtime) {
  const Index start = graph.position_of(component.vertex(0));
  const auto row_of = [&](Index vertex, Index other) {
    if (!is_vertex(other, matrix.n) || !is_vertex(graph.position_of(other) - start, component.n)) {
      throw std::invalid_argument(message("smoothness[", vertex, ", ", other,
                                          "] ties two components of the graph, each of which is a "
                                          "problem of its own; join them in the graph too"));
    }
    return graph.position_of(other) - start;
  };
  return {component.n, matrix, [&](Index i) { return component.vertex(i); }, row_of, runtime};
}

[[noreturn]] void refuse_as_indefinite() {
  throw std::invalid_argument(
      "smoothness is not positive semidefinite, or is singular to working precision on the "
      "unlabelled vertices. For a power of the Laplacian pass Laplacian(power=m), which is more "
      "accurate");
}

// Nothing unless S is such a matrix, as it stands or scaled by the roots of the graph's degrees.
std::optional<DominantMatrix> as_dominant(const SignedLaplacian& s, const CsrView& graph,
                                          Runtime& runtime) {
  if (std::ranges::any_of(s.edges.weights, [](double weight) { return weight < 0; }))
    return std::nullopt;
  if (auto plain = DominantMatrix::recognise(s.edges.view(), s.diagonal, s.ones, runtime)) {
    return plain;
  }
  const Vector roots = row_sums(graph, runtime).cwiseSqrt();
  return DominantMatrix::recognise(s.edges.view(), s.diagonal, roots / roots.maxCoeff(), runtime);
}

}  // namespace

Report regularize_own_matrix(const LabelledComponent& component, double gamma, const Graph& graph,
                             const CsrView& matrix, bool mean_zero, const SolveOptions& options,
                             Runtime& runtime) {
  return fill_component(component, gamma, mean_zero, runtime, [&](const Fit& fit) {
    const SignedLaplacian s = part_of(matrix, component, graph, runtime);
    const CsrView edges = s.edges.view();
    VertexForm form{[&](DenseIn x) { return s.apply(x, runtime); },
                    {},
                    VertexForm::anchors_for(fit, edges.n, -fit.log_noise - std::log(s.unit)),
                    s.ones};
    const Vector diagonal = s.diagonal + form.anchors;
    if (diagonal.minCoeff() <= 0) refuse_as_indefinite();

    if (const auto dominant = as_dominant(s, component.graph(), runtime)) {
      Attempt attempt = dominant->solve(fit, form.anchors, options, runtime);
      if (attempt.report.converged) return attempt;
    }
    form.precondition = [&](DenseIn r) -> Dense {
      return diagonal.cwiseInverse().asDiagonal() * r;
    };
    // An answer if it converged, or has had all the iterations that the caller allows.
    const auto by_jacobi = [&](double limit) -> std::optional<Attempt> {
      const int most = int(std::min<double>(limit, options.max_iterations));
      Attempt attempt = form.solve(fit, options.tol, most, runtime);
      const bool is_final = options.method == Method::kCg || attempt.report.converged ||
                            attempt.report.iterations == options.max_iterations;
      return is_final ? std::optional(std::move(attempt)) : std::nullopt;
    };
    if (options.method == Method::kCg) return *by_jacobi(INFINITY);

    // Jacobi's preconditioner gets about as long as each of the two steps of a factorisation.
    const FillBound fill(edges, runtime);
    const double iteration = 4 * double(edges.entries() + 30.0 * edges.n);
    const bool is_open = options.method == Method::kAuto && fill.with_best_order > 400 * iteration;
    if (is_open) {
      if (auto attempt = by_jacobi(kIterationsOfOrdering)) return *std::move(attempt);
    }
    const auto order = std::make_shared<EliminationOrder>(elimination_order(edges, fill, runtime));
    const double enough =
        iteration * std::max<double>(options.max_iterations, 2 * kIterationsOfOrdering);
    const double affordable =
        is_open ? count_operations(edges, *order, enough, runtime) / iteration : 0;
    if (affordable > 2 * kIterationsOfOrdering) {
      if (auto attempt = by_jacobi(affordable)) return *std::move(attempt);
    }
    const auto factor = s.factorise(form.anchors, order, runtime);
    if (!factor) refuse_as_indefinite();
    form.precondition = [&](DenseIn r) { return s.solve(*factor, r, runtime); };
    return form.solve_with_factor(fit, options.tol, runtime);
  });
}

}  // namespace graphreg
