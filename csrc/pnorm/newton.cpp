#include "pnorm/newton.hpp"

#include <cmath>

#include "pnorm/relaxation.hpp"

namespace graphreg::pnorm {
namespace {

// Steps in a row that may pass without real progress before Newton's method turns wary.
constexpr int kWaryAfter = 5;
// On a network this small, a tree at every step costs next to nothing.
constexpr Offset kAlwaysWaryEntries = 50'000;
constexpr int kMaxProbes = 40;

// Steps are solved loosely, since the next one mends the rest. At m = 1 the lines are exact.
constexpr double kStepAccuracy = 0.15, kLinearAccuracy = 0.01;

// The share of a step below which a row's imbalance is left to the next step.
constexpr double kNegligible = 0.05;

}  // namespace

Newton::Newton(const Network& network, Method method, Runtime& runtime)
    : network_(network),
      runtime_(runtime),
      lines_(network, runtime),
      solver_(network, lines_.slopes(), method, runtime),
      wary_(solver_.method() == Method::kCholesky || network.entries() < kAlwaysWaryEntries ||
            network.is_contracted() ||
            *std::ranges::min_element(network.log_weights) < -solver_.safe_contrast()),
      step_(network.n, 1, runtime),
      trial_(network.n),
      lopsided_(network.n) {}

const SpanningTree& Newton::tree() {
  if (!tree_) tree_.emplace(network_, lines_.depths(), runtime_);
  return *tree_;
}

bool Newton::run(const Law& law, const Target& target, int max_steps, Voltages& x, Effort& effort) {
  const double m = law.m;
  double best_change = INFINITY, best_residual = INFINITY;
  lines_.update(law, x, runtime_);
  for (int steps = 0, idle = 0; steps < max_steps && idle < target.patience; ++steps) {
    wary_ |= idle >= kWaryAfter;
    const double hidden = lines_.hidden_drop();
    double change = step(law, x, effort);
    if (m == 1 && target.residual >= 1 && target.change >= kLinearAccuracy && !wary_) return true;
    lines_.update(law, x, runtime_);
    // A step can also be short because the lines are too steep, not because x is right.
    change = std::max(change, m < 1 ? lines_.hidden_drop() : hidden / m);
    const double residual = this->residual();
    if (change <= target.change && residual <= target.residual) {
      if (wary_ || target.residual >= 1 || tree().contrast <= solver_.safe_contrast()) return true;
      wary_ = true;
    }
    ++idle;
    if (change < 0.7 * best_change) best_change = change, idle = 0;
    if (residual < 0.7 * best_residual) best_residual = residual, idle = 0;
  }
  return false;
}

// Returns the largest change that was asked of any row that is not faint.
double Newton::step(const Law& law, Voltages& x, Effort& effort) {
  const double m = law.m, accuracy = m == 1 ? kLinearAccuracy : kStepAccuracy;
  tree_.reset();
  effort.linear_iterations +=
      solver_.solve(lines_, wary_ ? &tree() : nullptr, accuracy, step_, runtime_);
  effort.used_cg |= solver_.method() == Method::kCg;
  effort.steps += !network_.is_contracted();

  double longest = 0, change = 0;
  for (Index i = 0; i < network_.n; ++i) {
    longest = std::max(longest, std::abs(step_[i][0]));
    if (!lines_.is_faint(i)) change = std::max(change, std::abs(step_[i][0]));
  }
  if (m == 1) {
    runtime_.for_each(network_.n, [&](Offset i) { x[i] += step_[i][0]; });
    return change;
  }
  const double negligible = std::max(kNegligible * change, law.linear_drop);
  search_line(x, longest, negligible);
  std::swap(x, trial_);
  if (m < 1) return change;
  for (const auto& [row, value] : relax(network_, law, negligible, lopsided_, x, runtime_)) {
    if (!lines_.is_faint(row)) change = std::max(change, std::abs(value - x[row]) / m);
    x[row] = value;
  }
  return change;
}

// Leaves the point found in trial_. The energy is convex, so the root of its derivative is sought;
// differences of the energy itself would be lost in rounding long before the values settle.
void Newton::search_line(const Voltages& x, double longest, double negligible) {
  double descent = 0;
  for (Index i = 0; i < network_.n; ++i) descent += lines_.inflow[i][0] * step_[i][0];
  double t = 1, low = 0, high = INFINITY, at_low = -descent, at_high = 0;
  for (int probes = 0; probes < kMaxProbes; ++probes) {
    runtime_.for_each(network_.n, [&](Offset i) { trial_[i] = x[i] + t * step_[i][0]; });
    const auto [slope, noise] =
        lines_.probe(trial_, step_, probes == 0, negligible, lopsided_, runtime_);
    if (!(descent > 0) || std::abs(slope) <= noise) break;
    if (slope <= 0.5 * descent && (probes == 0 || slope >= -0.5 * descent)) break;
    if (slope < 0) {
      low = t, at_low = slope;
    } else {
      high = t, at_high = slope;
    }
    const double share = std::clamp(at_low / (at_low - at_high), 0.4, 0.8);
    t = std::min(low + share * (high - low), 4 / longest);
    if (high - low < 0.1 * low) break;
  }
}

}  // namespace graphreg::pnorm
