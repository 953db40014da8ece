#include "regularize/dominant_matrix.hpp"

#include "graph/inspect.hpp"
#include "linalg/clusters.hpp"
#include "regularize/vertex_form.hpp"

namespace graphreg {
namespace {

// Single precision can leave a diagonal short of its row by this share.
constexpr double kShortfall = 1e-6;
// A diagonal this many times the heaviest edge leaves the coarser levels nothing to do.
constexpr double kLargestLeak = 1e3;
// Each step gains about six digits, so more would only chase rounding.
constexpr int kMostSteps = 12;

}  // namespace

std::optional<DominantMatrix> DominantMatrix::recognise(const CsrView& edges,
                                                        const Vector& diagonal,
                                                        const Vector& scales, Runtime& runtime) {
  Csr graph = reweighted(edges, runtime, [&](Index i, Offset e) {
    return edges.weights[e] * (scales[i] * scales[edges.columns[e]]);
  });
  const CsrView rows = graph.view();
  const WeightRange range(rows, runtime);
  const Vector whole = diagonal.cwiseProduct(scales.cwiseAbs2());
  Vector leaks = whole - row_sums(rows, runtime);
  if (!(range.lightest > 0) || !leaks.allFinite() || (leaks + kShortfall * whole).minCoeff() < 0 ||
      leaks.maxCoeff() > kLargestLeak * range.heaviest) {
    return std::nullopt;
  }
  const Vector no_anchors = Vector::Zero(rows.n);
  if (!inspect_rows(rows, rows.entries(), runtime).are_usable ||
      Clusters(rows, no_anchors.data(), 0, runtime).count > 1) {
    return std::nullopt;
  }
  // The rounding of a diagonal would outweigh a faint tie.
  runtime.for_each(rows.n, [&](Offset i) {
    const double terms = double(rows.offsets[i + 1] - rows.offsets[i]);
    if (std::abs(leaks[i]) <= 2e-15 * std::sqrt(terms) * whole[i]) leaks[i] = 0;
  });
  return DominantMatrix(std::move(graph), std::move(leaks), scales, runtime);
}

DominantMatrix::DominantMatrix(Csr graph, Vector leaks, Vector scales, Runtime& runtime)
    : graph_(std::move(graph)),
      leaks_(std::move(leaks)),
      scales_(std::move(scales)),
      a_(std::make_shared<Laplacian>(graph_.view(), runtime), false, runtime) {}

Attempt DominantMatrix::solve(const Fit& fit, const Vector& anchors, const SolveOptions& options,
                              Runtime& runtime) const {
  const double unit = std::exp(a_.log_unit());
  // The solver's errors are relative to the largest value over its scale.
  const bool is_exact = leaks_.minCoeff() >= 0 && scales_.minCoeff() > 0.03;
  SolveOptions inner = options;
  inner.tol = is_exact ? options.tol * scales_.minCoeff() / 4 : 1e-7;
  const Vector squares = scales_.cwiseAbs2(), inverse_scales = scales_.cwiseInverse();
  Inverse inverse(a_, (anchors.cwiseProduct(squares) + leaks_.cwiseMax(0)) / unit, inner, runtime);
  const auto apply = [&](DenseIn x) -> Dense {
    const Dense z = inverse_scales.asDiagonal() * x;
    return inverse_scales.asDiagonal() * (unit * a_.power(1, z, runtime) + leaks_.asDiagonal() * z);
  };
  const auto precondition = [&](DenseIn r) {
    Dense z = scales_.asDiagonal() * r;
    inverse.solve(z, 1 / unit, runtime);
    z.array().colwise() *= scales_.array();
    return z;
  };
  const VertexForm form{apply,    precondition,           anchors, Vector::Ones(a_.n()), 0,
                        is_exact, a_.has_uneven_weights()};
  Attempt attempt = form.solve(fit, options.tol, kMostSteps, runtime);
  if (form.is_uneven) attempt.withdraw_allowance(fit, options.tol);
  attempt.report.converged &= inverse.converged;
  attempt.report.used_cg = inverse.used_cg();
  attempt.report.iterations = inverse.most_iterations;
  return attempt;
}

}  // namespace graphreg
