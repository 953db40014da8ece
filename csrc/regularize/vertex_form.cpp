#include "regularize/vertex_form.hpp"

#include <cfloat>

namespace graphreg {
namespace {

// The columns are some of the targets, then the response to u if there is a constraint, and last
// the probe, whose solution is known.
class Iteration {
 public:
  Iteration(const VertexForm& form, const Fit& fit, DenseIn targets, Runtime& runtime)
      : form_(form),
        fit_(fit),
        runtime_(runtime),
        count_(targets.cols()),
        free_((form.anchors.array() != kHeld).cast<double>()),
        anchors_((form.anchors.array() != kHeld).select(form.anchors, 0)),
        x_(Dense::Zero(free_.size(), count_ + fit.mean_zero + !form.is_exact)),
        b_(x_),
        curvatures_(Vector::Zero(x_.cols())) {
    for (Index j = 0; j < fit.k(); ++j) {
      const Index i = fit.rows[j];
      x_.row(i).head(count_) = targets.row(j) / (1 + 1 / form.anchors[i]);
      b_.row(i).head(count_) = targets.row(j) * anchors_[i];
    }
    if (fit.mean_zero) b_.col(count_) = free_.cwiseProduct(form.constraint);
    if (!form.is_exact) {
      Random random(0);
      const Vector positive = random_matrix(free_.size(), 1, random).array() + 2;
      known_ = form.precondition(free_.cwiseProduct(positive));
      known_ /= std::max(largest_entry(known_), 1e-300);
      // Like the targets' first errors, it drops sharply at the labels. The large residual there
      // hides the smooth part, and its rounding may swamp it.
      known_.array() += (1 + form.anchors.array()).inverse();
      b_.rightCols(1) = times(known_);
    }
    r_ = b_ - times(x_);
    first_norms_ = r_.colwise().norm().cwiseMax(1e-300);
    first_norms_.head(count_) = norms(r_.leftCols(count_)).cwiseMax(1e-300);
    // The labels' pulls can cancel, and a ratio of two rounding errors would mean nothing.
    for (Offset c = 0; c < count_; ++c) {
      if (first_norms_[c] > 1e-4 * x_.col(c).norm()) continue;
      const Dense sizes = x_.col(c).cwiseAbs();
      const double pulls = free_.cwiseProduct(form.apply(sizes).col(0)).norm();
      first_norms_[c] = std::max(first_norms_[c], 1e-4 * pulls);
    }
  }

  void step() {
    Dense z = form_.precondition(r_);
    if (form_.is_exact) {
      x_ += z;
      return;
    }
    for_columns([&](Offset c) {
      if (curvatures_[c] > 0) z.col(c) -= z.col(c).dot(ap_.col(c)) / curvatures_[c] * p_.col(c);
    });
    p_ = std::move(z);
    ap_ = times(p_);
    for_columns([&](Offset c) {
      curvatures_[c] = p_.col(c).dot(ap_.col(c));
      if (!(curvatures_[c] > 0)) return;
      const double length = p_.col(c).dot(r_.col(c)) / curvatures_[c];
      x_.col(c) += length * p_.col(c);
      r_.col(c) -= length * ap_.col(c);
    });
  }

  // Starts afresh from a little way off, so that whatever the steps cannot see stays displaced.
  void restart() {
    x_.array().colwise() *= 1 - 1e-2 * free_.array();
    x_.rightCols(1).setZero();
    r_ = b_ - times(x_);
    curvatures_.setZero();
  }

  bool is_stuck() const { return curvatures_.minCoeff() < 0 || !curvatures_.allFinite(); }
  double probe_error() const { return largest_entry(x_.rightCols(1) - known_); }
  double probe_residual() const { return r_.rightCols(1).norm() / first_norms_.tail(1)[0]; }
  Dense values() const { return combined(x_); }
  double residual() const { return relative(r_); }
  double true_residual() const { return relative(b_ - times(x_)); }
  // The response can cancel much of the solution, and the errors are relative to both.
  double magnitude() const {
    return std::max(largest_entry(x_.leftCols(count_)), largest_entry(values()));
  }
  double cancellation() const { return DBL_EPSILON * fit_.by_rows(x_.leftCols(count_), values()); }

 private:
  template <class Body>
  void for_columns(const Body& body) const {
    runtime_.for_ranges(x_.cols(), 1 + 10'000 / x_.rows(), [&](Offset begin, Offset end, int) {
      for (Offset c = begin; c < end; ++c) body(c);
    });
  }

  Dense times(DenseIn x) const {
    Dense result = form_.apply(x);
    for_columns([&](Offset c) {
      if (c < x.cols())
        result.col(c) = free_.cwiseProduct(result.col(c)) + anchors_.cwiseProduct(x.col(c));
    });
    return result;
  }

  // Adds to each target's column the multiple of the response that meets the constraint.
  Dense combined(const Dense& columns) const {
    if (!fit_.mean_zero) return columns.leftCols(count_);
    const Eigen::RowVectorXd sums = form_.constraint.transpose() * x_;
    const double response = sums[count_] + form_.softness;
    if (response == 0) return columns.leftCols(count_);
    return columns.leftCols(count_) - columns.col(count_) * (sums.head(count_) / response);
  }

  // A stiff anchor would magnify the rounding of its row's value.
  Vector norms(DenseIn r) const {
    return (r.array().colwise() / (1 + 1e-4 * anchors_.array())).matrix().colwise().norm();
  }

  double relative(const Dense& r) const {
    return largest_entry(norms(combined(r)).cwiseQuotient(first_norms_.head(count_)));
  }

  const VertexForm& form_;
  const Fit& fit_;
  Runtime& runtime_;
  Offset count_;
  Vector free_, anchors_;
  Dense x_, b_, r_, p_, ap_, known_;
  Vector curvatures_, first_norms_;
};

Attempt iterate(Iteration& iteration, const Fit& fit, double tol, int max_iterations,
                Runtime& runtime) {
  const double aim = Attempt::kAim * tol;
  Attempt attempt;
  double least = 1, error = INFINITY;
  int& steps = attempt.report.iterations;
  while (steps < max_iterations) {
    iteration.step();
    ++steps;
    const double probe_error = iteration.probe_error();
    least = std::min(least, iteration.probe_residual());
    runtime.report("solving", std::clamp(std::log(probe_error) / std::log(aim), 0.0, 1.0));
    // Past this, steps only chase rounding.
    const bool is_spent = least < 1e-20 || iteration.is_stuck();
    if (probe_error <= Attempt::kAccepted * tol || is_spent) {
      Dense values = iteration.values();
      const double change = attempt.values.size() ? fit.size_of(values - attempt.values) : INFINITY;
      const double drift = probe_error * iteration.magnitude() * fit.largest_scale();
      error = fit.relative(is_spent ? drift : std::max(drift, 3 * change), values);
      attempt.values = std::move(values);
      if (is_spent || (error <= aim && iteration.residual() <= tol / 2)) break;
    }
    const bool is_hopeless =
        steps >= 100 && std::log(least) * max_iterations > std::log(aim) * steps;
    if (is_hopeless) break;
  }
  attempt.values = iteration.values();
  attempt.report.error = std::max(error == INFINITY ? 0 : error, iteration.probe_error());
  attempt.report.converged = error <= Attempt::kAccepted * tol;
  return attempt;
}

// The answers from two starts differ by what rounding can do.
Attempt iterate_twice(Iteration& iteration, const Fit& fit, double tol, int max_iterations,
                      Runtime& runtime) {
  Attempt first = iterate(iteration, fit, tol, max_iterations, runtime);
  for (int round = 0; first.report.converged; ++round) {
    iteration.restart();
    Attempt next = iterate(iteration, fit, tol, max_iterations, runtime);
    const double change = fit.relative(3 * fit.size_of(next.values - first.values), next.values);
    next.report.merge({.iterations = first.report.iterations, .error = change});
    if (change <= Attempt::kAccepted * tol) return next;
    // The first change may only have mended the first solve.
    next.report.converged &= round == 0;
    first = std::move(next);
  }
  return first;
}

}  // namespace

Vector VertexForm::anchors_for(const Fit& fit, Index n, double log_strength) {
  const double strength = std::exp(std::max(log_strength, kLogWeakest));
  Vector result = Vector::Zero(n);
  result(fit.rows) = fit.counts * (strength > AnchoredSystem::kStiffestAnchor ? kHeld : strength);
  return result;
}

Attempt VertexForm::solve(const Fit& fit, double tol, int max_iterations, Runtime& runtime) const {
  const Offset columns = fit.targets.cols(), room = kMaxWidth - 2;
  Attempt whole{Dense::Constant(anchors.size(), columns, NAN), {.used_cg = true}};
  for (Offset first = 0; first < columns && whole.report.converged; first += room) {
    const Offset count = std::min(room, columns - first);
    Iteration iteration(*this, fit, fit.targets.middleCols(first, count), runtime);
    if (is_exact) iteration.step();
    Attempt part = is_exact ? Attempt{iteration.values(), {}}
                            : (is_uneven ? iterate_twice : iterate)(iteration, fit, tol,
                                                                    max_iterations, runtime);
    part.report.residual = iteration.true_residual();
    part.report.converged &= part.values.allFinite();
    if (!is_exact) {
      // The probe can be done while a target's column is stuck.
      const double left = fit.relative(part.report.residual, part.values);
      part.report.merge({.converged = left <= Attempt::kAccepted * tol, .error = left});
    }
    if (is_exact && is_uneven) {
      const double lost = iteration.cancellation();
      if (lost > Attempt::kAccepted * tol) part.report.merge({.converged = false, .error = lost});
    }
    whole.values.middleCols(first, count) = part.values;
    whole.report.merge(part.report);
  }
  return whole;
}

Attempt VertexForm::solve_with_factor(const Fit& fit, double tol, Runtime& runtime) const {
  constexpr int kMostSteps = 30;
  Attempt attempt = solve(fit, tol, kMostSteps, runtime);
  attempt.report.used_cg = false;
  attempt.report.iterations = 0;
  return attempt;
}

}  // namespace graphreg
