#include "regularize/kernel_form.hpp"

#include "base/errors.hpp"
#include "base/machine.hpp"

namespace graphreg {
namespace {

// Logarithms of the kernel, relative to its level: where the labels or the noise stop telling
// eigenvectors apart. Above the first an eigenvector is free, and below the second it is absent.
constexpr double kLogFree = 230, kLogNegligible = -60;
// How far above that level the remainder may start.
constexpr double kLogRemainder = 7;

// A random perturbation may fall short of the real one by this factor.
constexpr double kSafety = 3;
// Errors are exaggerated by this, so that their effect stands out from rounding, which is mended.
constexpr double kExaggeration = 100;

}  // namespace

// The kernel among the labels, divided by its level.
struct KernelForm::System {
  System(KernelForm& form, const Fit& fit, const Penalty& penalty, Runtime& runtime)
      : spectrum(form.spectrum_) {
    const Index first = fit.mean_zero, count = spectrum.size();
    const double start = Remainder::reference(*form.a_, spectrum, penalty);
    const double pivot =
        std::min(first + fit.k() <= count ? spectrum.values[first + fit.k() - 1] : start,
                 std::max(penalty.value_at(-fit.log_noise), 1e-300));
    const auto weight = [&](double x) {
      return std::exp(std::min(-penalty.log_ratio(x, pivot), kLogFree));
    };
    roots = spectrum.values.unaryExpr(weight).cwiseSqrt();
    if (fit.mean_zero) roots[0] = 0;
    noise = std::exp(std::min(fit.log_noise + penalty.log(pivot), kLogFree)) *
            fit.counts.cwiseInverse();
    // Mixing with eigenvectors above the level is what counts, and that falls with the distance.
    const double top = spectrum.is_complete() ? pivot : start;
    const auto gap = [&](double x) {
      return std::max(top - x, penalty.resolution(std::max(x, top)));
    };
    mixing = spectrum.perturbations.cwiseQuotient(spectrum.values.unaryExpr(gap));
    mixing = mixing.cwiseMax(2e-16).cwiseMin(1);

    const bool is_bounded = count > 1 || penalty.power() == 0;
    if (spectrum.is_complete() || (is_bounded && weight(start) < std::exp(kLogNegligible))) return;
    remainder_weight = weight(start);
    remainder =
        &form.remainders_.try_emplace(penalty, *form.a_, spectrum, penalty, form.options_, runtime)
             .first->second;
    if (remainder->is_usable()) among = &remainder->among(fit.rows, runtime);
  }

  bool is_usable() const { return !remainder || remainder->is_usable(); }

  // The kernel is moved at random by `moved` times its errors. `jitter` adds a relative error to
  // the remainder, for results that refinement does not mend.
  GradedKernel factor(const Fit& fit, double moved, double jitter, Runtime& runtime) const {
    Random random(0);
    Dense modes = spectrum.vectors(fit.rows, Eigen::all);
    Dense rest = noise.asDiagonal();
    if (moved > 0) {
      modes += random_matrix(fit.k(), modes.cols(), random) * (moved * mixing).asDiagonal() /
               std::sqrt(spectrum.vectors.rows());
    }
    if (among) rest += remainder_weight * *among;
    if (among && moved > 0) {
      const Vector errors = jitter * among->diagonal().array() + remainder->bias();
      rest.diagonal() += moved * remainder_weight *
                         errors.cwiseProduct(random_matrix(fit.k(), 1, random).cwiseAbs());
    }
    return GradedKernel(modes * roots.asDiagonal(), std::move(rest), runtime);
  }

  Dense low_part(const Dense& modes, Runtime& runtime) const {
    return product(spectrum.vectors, roots.asDiagonal() * modes, runtime);
  }

  Dense values(const Fit& fit, const GradedKernel::Solution& solution, Runtime& runtime) const {
    Dense result = low_part(solution.modes, runtime);
    if (remainder) result += remainder->spread(fit.rows, remainder_weight * solution.dual, runtime);
    return result;
  }

  const Spectrum& spectrum;
  Vector roots, noise, mixing;
  Remainder* remainder = nullptr;
  const Dense* among = nullptr;
  double remainder_weight = 0;
};

KernelForm::KernelForm(std::shared_ptr<const Operator> a, const SolveOptions& options)
    : a_(std::move(a)), options_(options), spectrum_(*a_) {}

double KernelForm::cost_with(Index count, const Fit& fit, const Penalty& penalty) const {
  const double k = fit.k(), solves = std::clamp((penalty.power() + 1) / 2, 1, 4);
  const double remainder =
      count == a_->n() ? 0 : solves * a_->solve_cost(fit.k() + 4 * fit.targets.cols());
  return spectrum_.cost(count) + remainder + k * k * (0.02 * k + 0.3 * count + 30);
}

Index KernelForm::first_count(const Fit& fit, const Penalty& penalty, Runtime& runtime) {
  const Index n = a_->n();
  const auto is_worth_all = [&](Index count) {
    return options_.method != Method::kCg &&
           cost_with(n, fit, penalty) < cost_with(count, fit, penalty);
  };
  if (spectrum_.is_complete() || is_worth_all(1)) return n;
  if (penalty.power() == 1 || penalty.power() == 2) return 1;
  const Density& density = spectrum_.density(runtime);
  const double level = std::min(penalty.log(density.value_at(fit.k())), -fit.log_noise);
  double wanted = density.count_under(penalty.value_at(level - kLogRemainder));
  // Even where the range is no trouble, a few eigenvectors shorten a power's series by much.
  if (penalty.power() > 0) wanted = std::max(wanted, 8 + std::min(fit.k() / 4, 56) + 0.0);
  const Index count = Index(std::min<double>(1 + wanted, n));
  return is_worth_all(count) ? n : count;
}

double KernelForm::cost(const Fit& fit, const Penalty& penalty, Runtime& runtime) {
  if (fit.k() > kMaxLabels) return INFINITY;
  return cost_with(first_count(fit, penalty, runtime), fit, penalty);
}

Attempt KernelForm::until_accurate(Try attempt, const Fit& fit, const Penalty& penalty,
                                   Runtime& runtime) {
  require_memory(48.0 * fit.k() * fit.k(), message("A kernel among ", fit.k(), " labels"));
  const Index n = a_->n();
  SolveOptions precise = options_;
  precise.tol = options_.tol * (penalty.power() > 8 ? 1e-6 : 1e-4);
  Attempt best;
  for (Index count = first_count(fit, penalty, runtime);;) {
    if (count > spectrum_.size()) remainders_.clear();
    if (spectrum_.grow(count, precise, runtime)) {
      const System system(*this, fit, penalty, runtime);
      Attempt made = system.is_usable() ? (this->*attempt)(fit, system, runtime) : Attempt();
      made.report.converged =
          made.report.error <= Attempt::kAccepted * options_.tol && system.is_usable();
      made.report.used_cg = !spectrum_.is_complete();
      made.report.iterations = system.among ? system.remainder->iterations() : 0;
      if (made.report.converged) return made;
      if (made.report.error <= best.report.error) best = std::move(made);
    }
    // Well past one eigenvector for each label, only more precise eigenvectors can help.
    const Index tried = std::max(count, spectrum_.size());
    const bool more_may_help = tried < 2 * fit.k() + 16 && tried == spectrum_.size();
    count = more_may_help ? std::min(n, 2 * tried + 16 + fit.k() / 8) : n;
    if (tried == n || spectrum_.cost(count) == INFINITY) return best;
  }
}

Attempt KernelForm::try_solve(const Fit& fit, const System& system, Runtime& runtime) const {
  runtime.report("solving", 0);
  const GradedKernel kernel = system.factor(fit, 0, 0, runtime);
  if (!kernel.is_factored()) return {};
  GradedKernel::Solution solution = kernel.solve(fit.targets, runtime);
  Attempt attempt{system.values(fit, solution, runtime)};

  double sensitivity = 0;
  if (spectrum_.size() > 1 || (system.remainder && system.remainder->bias() > 0)) {
    const GradedKernel moved = system.factor(fit, kExaggeration, 0, runtime);
    if (!moved.is_factored()) return attempt;
    GradedKernel::Solution change = moved.solve(fit.targets, runtime);
    change = {change.dual - solution.dual, change.modes - solution.modes};
    // The eigenvectors' part of the change is cheap, and about as large as the whole.
    sensitivity = kSafety / kExaggeration *
                  fit.size_of(spectrum_.size() > 1 ? system.low_part(change.modes, runtime)
                                                   : system.values(fit, change, runtime));
  }

  // The values were made without the kernel among the labels, so they show up its errors.
  const double aim = Attempt::kAim * options_.tol;
  double change = INFINITY;
  for (int round = 0;; ++round) {
    Dense misfit = fit.targets - system.noise.asDiagonal() * solution.dual;
    misfit -= attempt.values(fit.rows, Eigen::all);
    const Vector sizes = fit.targets.colwise().norm().cwiseMax(1e-300);
    attempt.report.residual =
        largest_entry(misfit.colwise().norm().cwiseQuotient(sizes.transpose()));
    const double left = 30 * attempt.report.residual * std::max(1.0, fit.size_of(attempt.values));
    if (left <= aim) change = std::min(change, left);
    if (change <= aim || round == 4) break;
    const GradedKernel::Solution correction = kernel.solve(misfit, runtime);
    const Dense step = system.values(fit, correction, runtime);
    const double before = std::exchange(change, fit.size_of(step));
    if (!(change < before / 2)) break;
    attempt.values += step;
    solution.dual += correction.dual;
  }
  attempt.report.error = fit.relative(sensitivity + change, attempt.values);
  return attempt;
}

// With B the inverse of the kernel and m_i the mean of the other labels: (B y - m_i B 1)_i / B_ii.
Attempt KernelForm::try_leave_one_out(const Fit& fit, const System& system,
                                      Runtime& runtime) const {
  const auto residuals = [&](const GradedKernel& kernel) -> Dense {
    const Dense of_ones = kernel.solve(Dense::Ones(fit.k(), 1), runtime).dual;
    return kernel.inverse_diagonal(runtime).cwiseInverse().asDiagonal() *
           (kernel.solve(fit.targets, runtime).dual +
            of_ones.col(0).asDiagonal() * fit.targets / (fit.k() - 1));
  };
  const double jitter = system.remainder ? system.remainder->accuracy() : 0;
  const GradedKernel kernel = system.factor(fit, 0, 0, runtime);
  const GradedKernel moved = system.factor(fit, 1, jitter, runtime);
  if (!kernel.is_factored() || !moved.is_factored()) return {};
  Attempt attempt{residuals(kernel), {}};
  attempt.report.error =
      fit.relative(kSafety * largest_entry(residuals(moved) - attempt.values), attempt.values);
  return attempt;
}

Attempt KernelForm::solve(const Fit& fit, const Penalty& penalty, Runtime& runtime) {
  return until_accurate(&KernelForm::try_solve, fit, penalty, runtime);
}

Attempt KernelForm::leave_one_out(const Fit& fit, const Penalty& penalty, Runtime& runtime) {
  return until_accurate(&KernelForm::try_leave_one_out, fit, penalty, runtime);
}

}  // namespace graphreg
