#include "linalg/cg_corrector.hpp"

#include <cmath>

namespace graphreg {
namespace {

// Once a step gains less than this share of the energy, single precision has run out.
constexpr double kLastGain = 1e-9;

// A squared residual that started at 1 or more can underflow in the gain once it is below this.
constexpr double kVanished = 1e-20;

// The steps still to come, as a multiple of the last, if they shrink as they have on average.
double tail_factor(double first_gain, double last_gain, int steps) {
  if (steps == 1 || !(first_gain > 0)) return 10;
  const double rate = std::min(std::pow(last_gain / first_gain, 0.5 / (steps - 1)), 0.99);
  return std::max(rate / (1 - rate), 0.5);
}

}  // namespace

Correction CgCorrector::correct(Residual& residual, const Goal& goal, int max_iterations, Block& x,
                                Runtime& runtime) {
  const int width = x.width();
  PerColumn x_unit{}, first_gain{}, total_gain{};
  for (int c = 0; c < width; ++c) x_unit[c] = residual.unit[c] / cg_.unit();

  Correction correction;
  cg_.start(residual.values.data(), residual.unit, width, runtime);
  for (bool busy = true; busy && correction.iterations < max_iterations;) {
    const MultilevelCg::Step step = cg_.step(runtime);
    if (++correction.iterations == 1) first_gain = step.energy_gained;
    busy = false;
    bool exhausted = false;
    double fraction_done = 1;
    for (int c = 0; c < width; ++c) {
      const double gain = step.energy_gained[c];
      total_gain[c] += gain;
      correction.error[c] = step.largest_change[c] * x_unit[c] *
                            tail_factor(first_gain[c], gain, correction.iterations);
      if (gain == 0) correction.error[c] = step.residual_squared[c] > kVanished ? kUnknownError : 0;
      const double scale =
          std::max({goal.scale[c], residual.largest_x[c], step.largest_x[c] * x_unit[c]});
      const double norm = std::sqrt(step.residual_squared[c]) * residual.unit[c];
      if (norm <= 0.9 * goal.residual[c] && correction.error[c] <= goal.error * scale) continue;
      busy = true;
      fraction_done =
          std::min(fraction_done, std::log(correction.error[c] / scale) / std::log(goal.error));
      exhausted |= !(gain > kLastGain * total_gain[c]);
    }
    busy &= !exhausted;
    runtime.report("solving", std::max(fraction_done, 0.0));
  }
  cg_.add_solution(x_unit, x, runtime);
  return correction;
}

}  // namespace graphreg
