#include "linalg/solver.hpp"

#include <cfloat>
#include <cmath>

#include "linalg/scales.hpp"

namespace graphreg {
namespace {

PerColumn relative(PerColumn norm, const PerColumn& reference) {
  for (int c = 0; c < kMaxWidth; ++c) {
    if (reference[c] > 0) norm[c] /= reference[c];
  }
  return norm;
}

}  // namespace

Laplacian::Laplacian(const CsrView& graph, Runtime& runtime) : range_(graph, runtime) {
  CsrView used = graph;
  if (range_.heaviest < 1e-100 || range_.heaviest > 1e100) {
    weight_unit_ = range_.heaviest;
    rescaled_ = Csr::with_row_lengths(
        graph.n, [&](Index i) { return graph.offsets[i + 1] - graph.offsets[i]; }, runtime);
    runtime.for_each(graph.entries(), [&](Offset e) {
      rescaled_.columns[e] = graph.columns[graph.offsets[0] + e];
      rescaled_.weights[e] =
          std::max(graph.weights[graph.offsets[0] + e] / weight_unit_, DBL_TRUE_MIN);
    });
    used = rescaled_.view();
    range_ = WeightRange(used, runtime);
  }
  setup_ = std::make_unique<Setup>(used, range_.heaviest, runtime);
}

AnchoredSystem::AnchoredSystem(const Laplacian& laplacian, Buffer<double> anchors,
                               const SolveOptions& options, Runtime& runtime)
    : graph_(laplacian.graph()),
      anchors_(std::move(anchors)),
      options_(options),
      method_(laplacian.setup_->choose(options.method)),
      corrector_(corrector_for_all_scales(*laplacian.setup_, laplacian.range_, anchors_.data(),
                                          options.method, runtime)) {}

Goal AnchoredSystem::goal(const PerColumn& scale, const PerColumn& reference) const {
  Goal result{reference, scale, std::clamp(10 * options_.tol, 1e-11, 0.5),
              std::min(options_.tol, 4 * DBL_EPSILON)};
  for (double& norm : result.residual) norm *= options_.tol;
  return result;
}

AnchoredSystem::Result AnchoredSystem::solve(const Block& b, Block& x, const PerColumn& scale,
                                             Runtime& runtime) {
  Residual residual(graph_, anchors_.data(), b, x, runtime);
  // The pulls of held rows can cancel, and a ratio of two rounding errors would mean nothing.
  const auto pulls = tally_rows(graph_.n, graph_.grain(), runtime, [&](Range rows, Tally& tally) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      if (anchors_[i] != kHeld) continue;
      double pull = 0;
      for (Offset e = graph_.offsets[i]; e < graph_.offsets[i + 1]; ++e) {
        pull = std::max(pull, graph_.weights[e] * (anchors_[graph_.columns[e]] != kHeld));
      }
      for (int c = 0; c < x.width(); ++c) {
        tally.first[c] = std::max(tally.first[c], 1e-4 * pull * std::abs(x[i][c]));
      }
    }
  });
  PerColumn reference = largest(pulls, &Tally::first);
  for (int c = 0; c < x.width(); ++c) reference[c] = std::max(reference[c], residual.norm[c]);
  const Outcome outcome =
      refine(*corrector_, residual, goal(scale, reference), options_.max_iterations, x, runtime);
  return {outcome, reference, relative(residual.norm, reference)};
}

AnchoredSystem::Result AnchoredSystem::confirm(const Block& b, Block& x, const PerColumn& scale,
                                               const PerColumn& reference, Runtime& runtime) {
  Residual residual(graph_, anchors_.data(), b, x, runtime);
  const Goal wanted = goal(scale, reference);
  Outcome outcome{true, 0};
  if (!std::ranges::equal(residual.norm, wanted.residual, std::less_equal())) {
    outcome = refine(*corrector_, residual, wanted, options_.max_iterations, x, runtime);
  }
  return {outcome, reference, relative(residual.norm, reference)};
}

}  // namespace graphreg
