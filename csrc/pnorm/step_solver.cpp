#include "pnorm/step_solver.hpp"

#include <cfloat>

#include "linalg/scales.hpp"

namespace graphreg::pnorm {
namespace {

constexpr int kMaxIterations = 50;

// The coarse levels are kept until this share of the rows has changed by more than this factor.
constexpr float kDriftedShare = 0.02f, kDrift = 2;
// Beyond this m, the few rows that have changed did so by decades, and CG stalls on them.
constexpr double kSteepestReusedLaw = 4;

// Whether entry e, of the sorted row i of a contracted network, is the first to some free row.
bool starts_run(const Network& network, Index i, Offset e) {
  return !network.held[i] && !network.held[network.columns[e]] &&
         (e == network.offsets[i] || network.columns[e] != network.columns[e - 1]);
}

}  // namespace

StepSolver::StepSolver(const Network& network, const double* slopes, Method method,
                       Runtime& runtime)
    : network_(network), slopes_(slopes), anchors_(network.n) {
  CsrView graph = network.with_weights(slopes);
  if (network.is_contracted()) {
    const auto length = [&](Index i) {
      Index runs = 0;
      for (Offset e = graph.offsets[i]; e < graph.offsets[i + 1]; ++e) {
        runs += starts_run(network, i, e);
      }
      return runs;
    };
    merged_ = Csr::with_row_lengths(network.n, length, runtime);
    merge_parallel_edges(runtime);
    graph = merged_.view();
  }
  setup_.emplace(graph, 1, runtime);
  method_ = setup_->choose(method);
}

void StepSolver::merge_parallel_edges(Runtime& runtime) {
  for_rows(network_.with_weights(slopes_), runtime, [&](Index i, int) {
    if (network_.held[i]) return;
    anchors_[i] = 0;
    Offset out = merged_.offsets[i] - 1;
    for (Offset e = network_.offsets[i]; e < network_.offsets[i + 1]; ++e) {
      if (starts_run(network_, i, e)) {
        merged_.columns[++out] = network_.columns[e];
        merged_.weights[out] = 0;
      }
      (network_.held[network_.columns[e]] ? anchors_[i] : merged_.weights[out]) += slopes_[e];
    }
  });
}

bool StepSolver::has_drifted(const Buffer<float>& diagonal) const {
  if (built_diagonal_.empty()) return true;
  Index drifted = 0;
  for (Index i = 0; i < network_.n; ++i) {
    const float now = diagonal[i], then = built_diagonal_[i];
    drifted += (now > kDrift * then) | (then > kDrift * now);
  }
  return drifted > kDriftedShare * network_.n;
}

int StepSolver::solve(const Linearization& lines, const SpanningTree* tree, double accuracy,
                      Block& step, Runtime& runtime) {
  runtime.for_each(network_.n, [&](Offset i) {
    anchors_[i] = network_.held[i] ? kHeld : 0;
    step[i][0] = 0;
  });
  if (network_.is_contracted()) merge_parallel_edges(runtime);
  if (tree) {
    for (const Index row : tree->pinned) anchors_[row] = kHeld;
  }
  // A tree means that the network is delicate, or that progress has been slow.
  if (tree || lines.law().m > kSteepestReusedLaw || has_drifted(lines.diagonal)) {
    setup_->forget_weights();
    built_diagonal_.assign(lines.diagonal.begin(), lines.diagonal.end());
  } else {
    setup_->adjust_weights(runtime);
  }
  Residual residual(setup_->graph(), anchors_.data(), lines.inflow, step, runtime);
  const Goal goal{{accuracy * residual.norm[0]}, {}, accuracy, 4 * DBL_EPSILON};
  if (!tree || tree->contrast <= safe_contrast()) {
    const auto corrector = setup_->corrector(method_, anchors_.data(), runtime);
    return corrector->correct(residual, goal, kMaxIterations, step, runtime).iterations;
  }
  WeightRange range(setup_->graph(), runtime);
  range.heaviest = std::max(range.heaviest, 1.0);  // the steepest edge may have become an anchor
  const auto corrector =
      corrector_for_all_scales(*setup_, range, anchors_.data(), method_, runtime);
  return refine(*corrector, residual, goal, kMaxIterations, step, runtime).iterations;
}

}  // namespace graphreg::pnorm
