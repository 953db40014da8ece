#include "regularize/kernel_form.hpp"

#include "base/errors.hpp"
#include "base/machine.hpp"
#include "regularize/kernel_system.hpp"

namespace graphreg {
namespace {

// Nanoseconds to fit a series or prepare a solver, however small the graph.
constexpr double kRemainderSetUp = 1e5;

// The logarithm of how far above the KernelSystem's level the remainder may start. A gentler kernel
// still tells the closest labels apart well below that level, so it gets less room.
double log_headroom(const Penalty& penalty) {
  return penalty.power() > 4 ? std::min(2.5 + penalty.power() / 7.0, 7.0) : 7;
}

}  // namespace

KernelForm::KernelForm(std::shared_ptr<const Operator> a, const SolveOptions& options)
    : a_(std::move(a)), options_(options), spectrum_(*a_) {}

double KernelForm::cost_with(Index count, const Fit& fit, const Penalty& penalty) const {
  const double k = fit.k(), solves = std::clamp((penalty.power() + 1) / 2, 1, 4);
  const double remainder =
      count == a_->n()
          ? 0
          : kRemainderSetUp + solves * a_->solve_cost(fit.k() + 4 * fit.targets.cols());
  return spectrum_.cost(count) + remainder + k * k * (0.02 * k + 0.3 * count + 30);
}

Index KernelForm::expected_count(const Fit& fit, const Penalty& penalty, Runtime& runtime) {
  const Index n = a_->n();
  const auto is_worth_all = [&](Index count) {
    return options_.method != Method::kCg &&
           cost_with(n, fit, penalty) < cost_with(count, fit, penalty);
  };
  if (spectrum_.is_complete() || is_worth_all(1)) return n;
  if (penalty.power() == 1 || penalty.power() == 2) return 1;
  const Density& density = spectrum_.density(runtime);
  // Labels are never evenly spread, so they tell more eigenvectors apart than their number.
  const double level = std::min(penalty.log(density.value_at(2 * fit.k())), -fit.log_noise);
  double wanted = density.count_under(penalty.value_at(level - log_headroom(penalty)));
  // Even where the range is no trouble, a few eigenvectors shorten a power's series by much.
  if (penalty.power() > 0) wanted = std::max(wanted, 8 + std::min(fit.k() / 4, 56) + 0.0);
  const Index count = Index(std::min<double>(1 + wanted, n));
  return is_worth_all(count) ? n : count;
}

// A low power may need no eigenvectors. That is worth a try if it is cheap, or if they are so
// crowded that finding them would be slow and would hardly narrow the kernel's range.
Index KernelForm::first_count(const Fit& fit, const Penalty& penalty, Runtime& runtime) {
  const Index count = expected_count(fit, penalty, runtime);
  const int power = penalty.power();
  if (count <= spectrum_.size() || spectrum_.size() > 1 || power == 0 || power > 8) return count;
  if (power <= 4 && 3 * cost_with(1, fit, penalty) < cost_with(count, fit, penalty)) return 1;
  const bool needs_solves =
      count < a_->n() && spectrum_.density(runtime).value_at(count) < 2 * Density::kResolution;
  return needs_solves && spectrum_.crowd(options_, runtime) > 30 ? 1 : count;
}

// How many eigenvectors to try after `tried` have left this error; 0 if more cannot help.
Index KernelForm::next_count(Index tried, double error, const Fit& fit, const Penalty& penalty,
                             Runtime& runtime) {
  const Index n = a_->n();
  if (tried == n) return 0;
  // Well past one for each label, only more precise eigenvectors can help, and not by much.
  if (tried >= 2 * fit.k() + 16 || tried > spectrum_.size()) {
    const bool may_do = tried > spectrum_.size() || error < 1e5 * options_.tol;
    return may_do || spectrum_.dense_cost() < 1e9 ? n : 0;
  }
  return std::clamp(2 * tried + 16 + fit.k() / 8, expected_count(fit, penalty, runtime), n);
}

double KernelForm::cost(const Fit& fit, const Penalty& penalty, Runtime& runtime) {
  if (fit.k() > kMaxLabels) return INFINITY;
  return cost_with(first_count(fit, penalty, runtime), fit, penalty);
}

Attempt KernelForm::until_accurate(Task task, const Fit& fit, const Penalty& penalty,
                                   TimeLimit& limit, Runtime& runtime) {
  require_memory(48.0 * fit.k() * fit.k(), message("A kernel among ", fit.k(), " labels"));
  SolveOptions precise = options_;
  precise.tol = options_.tol * (penalty.power() > 8 ? 1e-6 : 1e-4);
  SolveOptions of_solves = options_;
  const auto get_remainder = [&]() -> Remainder& {
    return remainders_.try_emplace(penalty, *a_, spectrum_, penalty, of_solves, runtime)
        .first->second;
  };
  bool rough = task == Task::kSolveRoughly;
  bool lacks_series = false;
  const auto run = [&] {
    const KernelSystem system(fit, *a_, penalty, spectrum_, get_remainder, rough, runtime);
    lacks_series = !system.is_usable() && penalty.power() == 0;
    if (!system.is_usable()) return Attempt();
    Attempt made = task == Task::kLeaveOneOut ? system.leave_one_out(runtime)
                                              : system.solve(options_.tol, runtime);
    made.report.converged =
        made.report.error <= Attempt::kAccepted * options_.tol && system.is_usable();
    made.report.used_cg = !spectrum_.is_complete();
    made.report.iterations = system.iterations();
    return made;
  };
  Attempt best;
  Index count = first_count(fit, penalty, runtime);
  double first_cost = cost_with(count, fit, penalty);
  if (first_cost == INFINITY) first_cost = spectrum_.completion_cost();
  // The spectrum itself refuses what no time would allow.
  if (first_cost < INFINITY && !limit.allows(first_cost)) return best;
  while (true) {
    if (count > spectrum_.size()) remainders_.clear();
    if (spectrum_.grow(count, precise, runtime)) {
      Attempt made = run();
      // A residual that refinement left large is the rough kernel's doing.
      if (rough && !made.report.converged && made.report.residual > options_.tol &&
          !remainders_.empty()) {
        rough = false;
        made = run();
      }
      // Finer solves cost far less than eigenvectors.
      if (!made.report.converged && spectrum_.size() == 1 && penalty.power() > 0 &&
          made.report.error < 1e4 * options_.tol) {
        of_solves.tol /= 100;
        remainders_.clear();
        made = run();
      }
      if (made.report.converged) return made;
      if (made.report.error <= best.report.error) best = std::move(made);
    }
    const Index tried = std::max(count, spectrum_.size());
    // A time too long for any series soon makes the remainder negligible instead.
    count = lacks_series && tried == spectrum_.size() && tried < std::min(1000, a_->n())
                ? std::min(2 * tried + 16, a_->n())
                : next_count(tried, best.report.error, fit, penalty, runtime);
    if (count == 0 || !limit.allows(spectrum_.cost(count))) return best;
  }
}

Attempt KernelForm::solve(const Fit& fit, const Penalty& penalty, TimeLimit& limit,
                          Runtime& runtime) {
  return until_accurate(Task::kSolve, fit, penalty, limit, runtime);
}

Attempt KernelForm::solve_once(const Fit& fit, const Penalty& penalty, TimeLimit& limit,
                               Runtime& runtime) {
  // A rough kernel costs each column a further round or two.
  const bool rough = a_->product_cost(fit.k()) > 4 * a_->product_cost(fit.targets.cols());
  return until_accurate(rough ? Task::kSolveRoughly : Task::kSolve, fit, penalty, limit, runtime);
}

Attempt KernelForm::leave_one_out(const Fit& fit, const Penalty& penalty, TimeLimit& limit,
                                  Runtime& runtime) {
  return until_accurate(Task::kLeaveOneOut, fit, penalty, limit, runtime);
}

}  // namespace graphreg
