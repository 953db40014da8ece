#include "regularize/kernel_system.hpp"

namespace graphreg {
namespace {

// Logarithms of the kernel, relative to its level. Above the first an eigenvector is free, and
// below the second it is absent.
constexpr double kLogFree = 230, kLogNegligible = -60;

// A random perturbation may fall short of the real one by this factor.
constexpr double kSafety = 3;
// Errors are exaggerated by this, so that their effect stands out from rounding, which is mended.
constexpr double kExaggeration = 100;

constexpr double kLostEigenvalue = 1e-14;

constexpr int kMostRounds = 6;

}  // namespace

KernelSystem::KernelSystem(const Fit& fit, const Operator& a, const Penalty& penalty,
                           const Spectrum& spectrum,
                           const std::function<Remainder&()>& get_remainder, bool rough,
                           Runtime& runtime)
    : fit_(fit), spectrum_(spectrum), power_(penalty.power()), is_uneven_(a.has_uneven_weights()) {
  const Index first = fit.mean_zero, count = spectrum.size();
  const double start = Remainder::reference(a, spectrum, penalty);
  const double pivot =
      std::min(first + fit.k() <= count ? spectrum.values[first + fit.k() - 1] : start,
               std::max(penalty.value_at(-fit.log_noise), 1e-300));
  // An eigenvalue that is lost in rounding may lie on either side of a level as low as itself.
  is_resolved_ = power_ == 0 || count == 1 ||
                 std::max(spectrum.values[1], penalty.value_at(-fit.log_noise)) > kLostEigenvalue;
  if (!is_resolved_) return;
  const auto weight = [&](double x) {
    return std::exp(std::min(-penalty.log_ratio(x, pivot), kLogFree));
  };
  roots_ = spectrum.values.unaryExpr(weight).cwiseSqrt();
  if (fit.mean_zero) roots_[0] = 0;
  noise_ =
      std::exp(std::min(fit.log_noise + penalty.log(pivot), kLogFree)) * fit.counts.cwiseInverse();
  // Mixing with eigenvectors above the level is what counts, and that falls with the distance.
  const double top = spectrum.is_complete() ? pivot : start;
  const auto gap = [&](double x) {
    return std::max(top - x, penalty.resolution(std::max(x, top)));
  };
  mixing_ = spectrum.perturbations.cwiseQuotient(spectrum.values.unaryExpr(gap));
  mixing_ = mixing_.cwiseMax(2e-16).cwiseMin(1);

  const bool is_bounded = count > 1 || power_ == 0;
  if (spectrum.is_complete() || (is_bounded && weight(start) < std::exp(kLogNegligible))) return;
  remainder_weight_ = weight(start);
  remainder_ = &get_remainder();
  // A later solve divides an earlier one's error by a faint row's degree, the same way every time.
  if (count == 1 && power_ > 1) least_error_ = 1e-13 * a.mean_eigenvalue() / a.least_diagonal();
  if (remainder_->is_usable()) among_ = &remainder_->among(fit.rows, rough, runtime);
}

// The kernel is moved at random by `moved` times its errors. `jitter` adds a relative error to the
// remainder, for results that refinement does not mend.
GradedKernel KernelSystem::factor(double moved, double jitter, Runtime& runtime) const {
  Random random(0);
  Dense modes = spectrum_.vectors(fit_.rows, Eigen::all);
  Dense rest = noise_.asDiagonal();
  if (moved > 0) {
    modes += random_matrix(fit_.k(), modes.cols(), random) * (moved * mixing_).asDiagonal() /
             std::sqrt(spectrum_.vectors.rows());
  }
  if (among_) rest += remainder_weight_ * *among_;
  if (among_ && moved > 0) {
    const Vector errors = jitter * among_->diagonal().array() + bias();
    rest.diagonal() += moved * remainder_weight_ *
                       errors.cwiseProduct(random_matrix(fit_.k(), 1, random).cwiseAbs());
  }
  return GradedKernel(modes * roots_.asDiagonal(), std::move(rest), runtime);
}

Dense KernelSystem::low_part(const Dense& modes, Runtime& runtime) const {
  return product(spectrum_.vectors, roots_.asDiagonal() * modes, runtime);
}

Dense KernelSystem::values(const Solution& solution, double accuracy, Runtime& runtime) const {
  Dense result = low_part(solution.modes, runtime);
  if (remainder_) {
    result += remainder_->spread(fit_.rows, remainder_weight_ * solution.dual, accuracy, runtime);
  }
  return result;
}

// How far the errors of the eigenvectors and of the finest series may move the answer.
double KernelSystem::sensitivity(const Solution& solution, Runtime& runtime) const {
  if (spectrum_.size() == 1 && bias() == 0) return 0;
  const GradedKernel kernel = factor(kExaggeration, 0, runtime);
  if (!kernel.is_factored()) return INFINITY;
  const Solution moved = kernel.solve(fit_.targets, runtime);
  const Solution change{moved.dual - solution.dual, moved.modes - solution.modes};
  // The eigenvectors' part of the change is cheap, and about as large as the whole.
  const Dense effect =
      spectrum_.size() > 1 ? low_part(change.modes, runtime) : values(change, 1e-9, runtime);
  return kSafety / kExaggeration * fit_.size_of(effect);
}

// The values are made without the kernel among the labels, so they show up its errors. The report's
// error is the size of the last correction.
Attempt KernelSystem::refined(const GradedKernel& kernel, Solution solution, double accuracy,
                              double aim, Runtime& runtime) const {
  Attempt attempt{values(solution, accuracy, runtime)};
  const Vector sizes = fit_.targets.colwise().norm().cwiseMax(1e-300);
  double& change = attempt.report.error;
  for (int round = 0;; ++round) {
    Dense misfit = fit_.targets - noise_.asDiagonal() * solution.dual;
    misfit -= attempt.values(fit_.rows, Eigen::all);
    attempt.report.residual =
        largest_entry(misfit.colwise().norm().cwiseQuotient(sizes.transpose()));
    const double left = 30 * attempt.report.residual * std::max(1.0, fit_.size_of(attempt.values));
    if (left <= aim) change = std::min(change, left);
    if (change <= aim || round == kMostRounds) break;
    const Solution correction = kernel.solve(misfit, runtime);
    // A small correction needs few digits.
    const double share = std::clamp(correction.dual.norm() / solution.dual.norm(), 1e-100, 1.0);
    const Dense step = values(correction, accuracy / share / 3, runtime);
    const double before = std::exchange(change, fit_.size_of(step));
    if (!(change < before / 2)) break;
    attempt.values += step;
    solution.dual += correction.dual;
  }
  // A correction can be small because the kernel is wrong.
  change = std::max(change, attempt.report.residual);
  return attempt;
}

Attempt KernelSystem::solve(double tol, Runtime& runtime) const {
  runtime.report("solving", 0);
  const GradedKernel kernel = factor(0, 0, runtime);
  if (!kernel.is_factored()) return {};
  const Solution solution = kernel.solve(fit_.targets, runtime);
  const double aim = Attempt::kAim * tol;
  double unmended = least_error_ + sensitivity(solution, runtime);
  double accuracy = remainder_ ? remainder_->finest() : 0;
  if (bias() > 0) {
    // The series is cut to what this fit can tell.
    const double direct = bias() * remainder_weight_ * solution.dual.norm() * fit_.largest_scale();
    const double slack = std::max(1.0, aim / 30 / std::max({unmended, direct, 1e-100}));
    accuracy *= slack;
    unmended *= slack;
  }
  Attempt attempt = refined(kernel, solution, accuracy, aim, runtime);
  const bool is_delicate = power_ > 2 || is_uneven_ || fit_.size_of(attempt.values) > 10;
  if (is_delicate && remainder_ && !remainder_->is_biased()) {
    // Later solves amplify the errors of earlier ones, perhaps where no label can see them. From
    // another start they come out otherwise.
    const Solution other{(1 + 1e-9) * solution.dual, (1 + 1e-9) * solution.modes};
    const Attempt again = refined(kernel, other, 10 * accuracy, aim, runtime);
    unmended += kSafety * fit_.size_of(again.values - attempt.values);
  }
  attempt.report.error = fit_.relative(unmended + attempt.report.error, attempt.values);
  return attempt;
}

// With B the inverse of the kernel and m_i the mean of the other labels: (B y - m_i B 1)_i / B_ii.
Attempt KernelSystem::leave_one_out(Runtime& runtime) const {
  const auto residuals = [&](const GradedKernel& kernel) -> Dense {
    const Dense of_ones = kernel.solve(Dense::Ones(fit_.k(), 1), runtime).dual;
    return kernel.inverse_diagonal(runtime).cwiseInverse().asDiagonal() *
           (kernel.solve(fit_.targets, runtime).dual +
            of_ones.col(0).asDiagonal() * fit_.targets / (fit_.k() - 1));
  };
  const GradedKernel kernel = factor(0, 0, runtime);
  const GradedKernel moved = factor(1, remainder_ ? remainder_->accuracy() : 0, runtime);
  if (!kernel.is_factored() || !moved.is_factored()) return {};
  Attempt attempt{residuals(kernel), {}};
  const Dense errors = kSafety * (residuals(moved) - attempt.values);
  attempt.report.error = fit_.relative(largest_entry(errors), attempt.values);
  if (is_uneven_) {
    attempt.report.error = std::max(attempt.report.error, fit_.by_rows(errors, attempt.values));
  }
  return attempt;
}

}  // namespace graphreg
