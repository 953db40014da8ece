#include "pnorm/minimizer.hpp"

#include <cmath>

namespace graphreg::pnorm {
namespace {

// The first attempt is given up early, and the last one late.
constexpr int kShortPatience = 10, kLongPatience = 50;
constexpr int kStepsPerStage = 12, kStepsPerBand = 200, kMaxRetries = 20;

// From one stage to the next m changes by at most this factor, and each stage ends once a step is
// below kRoughChange / m.
constexpr double kStageRatio = 2.6, kRoughChange = 0.2;

// No drop exceeds this, since centred labels span at most 2.
constexpr double kWidestDrop = 2;

// Even a rough stage leaves no more than this in a flat part, since the next one would amplify it.
constexpr double kFlat = 1e-7;

// The energy's own rounding error is below this.
constexpr double kLeastGap = 1e-9;

}  // namespace

Minimizer::Minimizer(const Network& network, const SolveOptions& options, Runtime& runtime)
    : network_(network),
      options_(options),
      runtime_(runtime),
      newton_(network, options.method, runtime) {}

bool Minimizer::solve(double m, double known_m, Voltages& x, const Progress& progress) {
  effort_ = {};
  progress(0);
  if (known_m == 0 && m != 1) solve_roughly(1, x);
  move_exponent(known_m > 0 ? known_m : 1, m, x, progress);
  const bool converged = finish(m, kShortPatience, x);
  if (converged && certificate_->gap <= std::max(options_.tol, kLeastGap)) return true;
  if (steps_left() <= 0) return converged;
  narrow_straight_part(m, x, progress);
  return finish(m, kLongPatience, x);
}

// Solves the stages strictly between the two.
void Minimizer::move_exponent(double from, double to, Voltages& x, const Progress& progress) {
  const int stages = int(std::ceil(std::abs(std::log(to / from)) / std::log(kStageRatio)));
  for (int stage = 1; stage < stages; ++stage) {
    progress(0.5 * stage / stages);
    solve_roughly(from * std::pow(to / from, double(stage) / stages), x);
  }
  progress(0.5);
}

void Minimizer::narrow_straight_part(double m, Voltages& x, const Progress& progress) {
  // At first the whole law is straight, and the free rows have no errors between them.
  runtime_.for_each(network_.n, [&](Offset i) { x[i] = network_.held[i] ? x[i] : 0; });
  Voltages last_good = copy_of(x, runtime_);
  double good_drop = 4 * kWidestDrop, ratio = 4;
  for (int retries = 0; good_drop > kLinearDrop && steps_left() > 0;) {
    const double drop = std::max(good_drop / ratio, kLinearDrop);
    progress(0.5 + 0.5 * std::log(drop / kWidestDrop) / std::log(kLinearDrop / kWidestDrop));
    if (sweep({m, drop}, {0.01 * drop, 1, kShortPatience}, 3, x) || ++retries > kMaxRetries) {
      last_good = copy_of(x, runtime_);
      good_drop = drop;
      ratio = std::min(std::pow(ratio, 1.5), 4.0);
    } else {
      x = copy_of(last_good, runtime_);
      ratio = std::sqrt(ratio);
    }
  }
}

void Minimizer::solve_roughly(double m, Voltages& x) {
  const Target rough{kRoughChange / std::max(m, 1.0), 1, kShortPatience};
  newton_.run({m}, rough, std::min(kStepsPerStage, steps_left()), x, effort_);
  if (newton_.is_wary()) solve_lower_bands({m}, rough, x);
}

bool Minimizer::finish(double m, int patience, Voltages& x) {
  // Where a drop tends to zero, a step may cover only 1 / m of the way.
  const double change = std::clamp(100 * options_.tol, 1e-11, 1e-2) / std::max(m, 1.0);
  const bool converged = sweep({m}, {change, options_.tol, patience}, patience, x);
  residual_ = newton_.residual();
  certificate_.emplace(network_, m, x, &newton_.tree(), runtime_);
  return converged;
}

bool Minimizer::sweep(const Law& law, const Target& target, int max_sweeps, Voltages& x) {
  for (int sweeps = 0; sweeps < max_sweeps; ++sweeps) {
    if (!newton_.run(law, target, steps_left(), x, effort_)) return false;
    if (newton_.tree().is_resolved()) return true;
    const double change = solve_lower_bands(law, target, x);
    if (change > target.change) continue;
    if (target.residual >= 1) return true;
    newton_.measure(law, x);
    if (newton_.residual() <= target.residual) return true;
  }
  return false;
}

// Returns the largest change, which is infinite if some band did not converge.
double Minimizer::solve_lower_bands(const Law& law, const Target& target, Voltages& x) {
  struct Band {
    Buffer<Index> group_of;  // for each row of the band above
    Voltages shifts;
  };
  std::vector<Band> bands;
  std::unique_ptr<Network> network;
  std::unique_ptr<Newton> newton;
  bool converged = true;
  for (Newton* above = &newton_; !above->tree().is_resolved(); above = newton.get()) {
    Band band;
    const Index groups = above->tree().group(band.group_of);
    newton.reset();
    network = std::make_unique<Network>(network ? *network : network_,
                                        network ? bands.back().shifts : x, band.group_of, groups,
                                        law, std::min(target.change, kFlat), runtime_);
    if (network->entries() == 0) break;
    newton = std::make_unique<Newton>(*network, options_.method, runtime_);
    band.shifts = Voltages(groups, 0);
    converged &=
        newton->run(law, {target.change, 1, target.patience}, kStepsPerBand, band.shifts, effort_);
    bands.push_back(std::move(band));
  }
  double change = 0;
  for (; !bands.empty(); bands.pop_back()) {
    const Band& band = bands.back();
    Voltages& above = bands.size() > 1 ? bands[bands.size() - 2].shifts : x;
    runtime_.for_each(above.size(), [&](Offset i) { above[i] += band.shifts[band.group_of[i]]; });
    if (bands.size() > 1) continue;
    for (const double shift : band.shifts) change = std::max(change, std::abs(shift));
  }
  return converged ? change : INFINITY;
}

}  // namespace graphreg::pnorm
