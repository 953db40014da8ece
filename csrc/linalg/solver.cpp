#include "linalg/solver.hpp"

#include <cfloat>
#include <cmath>

#include "linalg/expander.hpp"
#include "linalg/free_rows.hpp"
#include "linalg/scales.hpp"

namespace graphreg {
namespace {

double absolute_sum(const PerColumn& weights) {
  double sum = 0;
  for (const double weight : weights) sum += std::abs(weight);
  return sum;
}

}  // namespace

Laplacian::Laplacian(const CsrView& graph, Runtime& runtime) : range_(graph, runtime) {
  CsrView used = graph;
  if (range_.heaviest < 1e-100 || range_.heaviest > 1e100) {
    weight_unit_ = range_.heaviest;
    rescaled_ = reweighted(graph, runtime, [&](Index, Offset e) {
      return std::max(graph.weights[e] / weight_unit_, DBL_TRUE_MIN);
    });
    used = rescaled_.view();
    range_ = WeightRange(used, runtime);
  }
  setup_ = std::make_unique<Setup>(used, range_.heaviest, runtime,
                                   may_be_expander(used, range_.lightest, range_.heaviest));
}

AnchoredSystem::AnchoredSystem(const Laplacian& laplacian, Buffer<double> anchors,
                               const SolveOptions& options, Runtime& runtime)
    : graph_(laplacian.graph()),
      anchors_(std::move(anchors)),
      options_(options),
      method_(laplacian.setup_->choose(options.method)),
      corrector_(corrector_of_free_rows(graph_, laplacian.range_, anchors_.data(), options.method,
                                        runtime)) {
  if (corrector_) return;
  corrector_ = corrector_for_all_scales(*laplacian.setup_, laplacian.range_, anchors_.data(),
                                        options.method, runtime);
}

Goal AnchoredSystem::goal(const PerColumn& scale, const Result& references) const {
  // The columns' errors can all add up in their sum.
  const double terms = std::max(absolute_sum(sum_weights_), 1.0);
  Goal result{references.reference, scale, std::clamp(10 * options_.tol / terms, 1e-11, 0.5),
              std::min(options_.tol, 4 * DBL_EPSILON)};
  for (int c = 0; c < kMaxWidth; ++c) {
    double& norm = result.residual[c];
    if (sum_weights_[c] != 0) norm = std::min(norm, references.sum_reference / terms);
    norm *= options_.tol;
  }
  if (waived_) result.residual[*waived_] = std::numeric_limits<double>::infinity();
  return result;
}

AnchoredSystem::Result AnchoredSystem::measured(Result result, const Outcome& outcome,
                                                const Residual& residual, Runtime& runtime) const {
  static_cast<Outcome&>(result) = outcome;
  result.residual = residual.norm;
  for (int c = 0; c < kMaxWidth; ++c) {
    if (result.reference[c] > 0) result.residual[c] /= result.reference[c];
  }
  if (result.sum_reference > 0) {
    result.sum_residual = residual.norm_of_sum(sum_weights_, runtime) / result.sum_reference;
  }
  return result;
}

AnchoredSystem::Result AnchoredSystem::solve(const Block& b, Block& x, const PerColumn& scale,
                                             Runtime& runtime) {
  Buffer<bool> stirred(graph_.n, false, runtime);
  // The pulls of held rows can cancel, and a ratio of two rounding errors would mean nothing.
  const auto pulls = tally_rows(graph_.n, graph_.grain(), runtime, [&](Range rows, Tally& tally) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      if (anchors_[i] != kHeld) continue;
      double pull = 0;
      for (Offset e = graph_.offsets[i]; e < graph_.offsets[i + 1]; ++e) {
        const Index j = graph_.columns[e];
        pull = std::max(pull, graph_.weights[e] * (anchors_[j] != kHeld));
        __atomic_store_n(&stirred[j], true, __ATOMIC_RELAXED);
      }
      for (int c = 0; c < x.width(); ++c) {
        tally.first[c] = std::max(tally.first[c], 1e-4 * pull * std::abs(x[i][c]));
      }
    }
  });
  Residual residual(graph_, anchors_.data(), b, x, runtime, stirred.data());
  Result result{{}, largest(pulls, &Tally::first), {}};
  for (int c = 0; c < x.width(); ++c) {
    result.sum_reference =
        std::max(result.sum_reference, std::abs(sum_weights_[c]) * result.reference[c]);
    result.reference[c] = std::max(result.reference[c], residual.norm[c]);
  }
  if (absolute_sum(sum_weights_) > 0) {
    result.sum_reference =
        std::max(result.sum_reference, residual.norm_of_sum(sum_weights_, runtime));
  }
  const Outcome outcome =
      refine(*corrector_, residual, goal(scale, result), options_.max_iterations, x, runtime);
  return measured(result, outcome, residual, runtime);
}

AnchoredSystem::Result AnchoredSystem::confirm(const Block& b, Block& x, const PerColumn& scale,
                                               const Result& solved, Runtime& runtime) {
  Residual residual(graph_, anchors_.data(), b, x, runtime);
  const Goal wanted = goal(scale, solved);
  Outcome outcome{true, 0};
  if (!std::ranges::equal(residual.norm, wanted.residual, std::less_equal())) {
    outcome = refine(*corrector_, residual, wanted, options_.max_iterations, x, runtime);
  }
  return measured(solved, outcome, residual, runtime);
}

}  // namespace graphreg
