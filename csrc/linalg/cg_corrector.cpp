#include "linalg/cg_corrector.hpp"

#include <cmath>

namespace graphreg {
namespace {

// Once a step gains less than this share of the energy, single precision has run out.
constexpr double kLastGain = 1e-9;

// A run that needs more steps than this has too weak a preconditioner.
constexpr int kSlowRun = 15;

// A squared residual that started at 1 or more can underflow in the gain once it is below this.
constexpr double kVanished = 1e-20;

// The steps still to come, as a multiple of the last, if they shrink as they have on average.
double tail_factor(double first_gain, double last_gain, int steps) {
  if (steps == 1 || !(first_gain > 0)) return 10;
  const double rate = std::min(std::pow(last_gain / first_gain, 0.5 / (steps - 1)), 0.99);
  return std::max(rate / (1 - rate), 0.5);
}

// Threads usually share the rows. Two take a group of columns each instead where the graph is too
// small for more, and either has one part or so many edges between its two that passing values from
// core to core would eat the gain. Returns the columns in a group.
int group_width(const Level& level, int width, int threads) {
  constexpr int kGroup = kMaxWidth / 2;  // a narrower one would cost nearly as much
  const bool mid_sized = level.entries > 10'000 && level.entries < 10'000'000 && level.n < 300'000;
  if (width <= kGroup || threads == 1 || level.parts.per_phase() > 2 || !mid_sized) return width;
  const Offset crossing = std::ranges::count_if(level.slices, &Slice::crosses);
  return level.parts.size() == 1 || 3 * crossing > level.slices.size() ? kGroup : width;
}

}  // namespace

Correction CgCorrector::correct(Residual& residual, const Goal& goal, int max_iterations, Block& x,
                                Runtime& runtime) {
  const int width = x.width();
  PerColumn x_unit{}, first_gain{}, total_gain{};
  for (int c = 0; c < width; ++c) x_unit[c] = residual.unit[c] / solvers_[0].hierarchy().unit;

  const int group = group_width(solvers_[0].hierarchy().levels[0], width, runtime.threads());
  const int groups = (width + group - 1) / group;
  while (std::ssize(solvers_) < groups) solvers_.push_back(solvers_[0].twin());
  const auto for_groups = [&](const auto& body) {
    runtime.for_tasks(groups, [&](Offset k, int) {
      Runtime alone;
      body(solvers_[k], int(k) * group, groups == 1 ? runtime : alone);
    });
  };

  Correction correction;
  for_groups([&](MultilevelCg& solver, int first, Runtime& used) {
    const Range columns{first, std::min(first + group, width)};
    solver.start(residual.values.data(), width, residual.unit, columns, used);
  });
  for (bool busy = true; busy && correction.iterations < max_iterations;) {
    if (correction.iterations == kSlowRun) {
      for (MultilevelCg& solver : solvers_) solver.plan_cycle(MultilevelCg::kThoroughCycle);
    }
    MultilevelCg::Step step{};
    for_groups([&](MultilevelCg& solver, int, Runtime& used) { solver.step(step, used); });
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
  for (int k = 0; k < groups; ++k) solvers_[k].add_solution(x_unit, x, runtime);
  return correction;
}

}  // namespace graphreg
