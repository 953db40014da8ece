#include "linalg/refine.hpp"

namespace graphreg {
namespace {

// Rounds in a row that may pass without real progress before the solve is given up.
constexpr int kPatience = 4;

}  // namespace

Outcome refine(Corrector& corrector, Residual& residual, const Goal& goal, int max_iterations,
               Block& x, Runtime& runtime) {
  Outcome outcome;
  PerColumn error, best_error, best_norm;
  error.fill(kUnknownError);
  best_error = best_norm = error;
  for (int idle_rounds = 0;;) {
    bool progressed = false;
    outcome.converged = true;
    for (int c = 0; c < x.width(); ++c) {
      const double norm = residual.norm[c];
      const bool norm_fell = norm < 0.5 * best_norm[c], error_fell = error[c] < 0.7 * best_error[c];
      if (norm_fell) best_norm[c] = norm;
      if (error_fell) best_error[c] = error[c];
      const bool small = norm <= goal.residual[c] ||
                         (!norm_fell && norm <= goal.rounding * residual.rounding_scale[c]);
      const bool settled = error[c] <= goal.error * std::max(goal.scale[c], residual.largest_x[c]);
      if (small && settled) continue;
      outcome.converged = false;
      progressed |= norm_fell || error_fell;
    }
    idle_rounds = progressed ? 0 : idle_rounds + 1;
    if (outcome.converged || idle_rounds == kPatience || outcome.iterations >= max_iterations) {
      return outcome;
    }
    const Correction correction =
        corrector.correct(residual, goal, max_iterations - outcome.iterations, x, runtime);
    outcome.iterations += correction.iterations;
    outcome.corrected = true;
    error = correction.error;
    residual.update(x, runtime);
    runtime.poll();
  }
}

}  // namespace graphreg
