#pragma once

#include "regularize/components.hpp"
#include "spectral/operator.hpp"

// How long a fit may be predicted to take, in rough nanoseconds. The caller's max_iter moves both.
namespace graphreg {

// The default max_iter for every S but L. Without a multilevel preconditioner, iterations are many
// and cheap.
constexpr int kIterationsOfPowers = 20'000;

// For a last resort: 20 seconds at the method's usual max_iter.
inline double patience(const SolveOptions& options, int usual = kIterationsOfPowers) {
  return 2e10 * options.max_iterations / usual;
}

// For the fast forms: five minutes, and on a very large graph some thousands of solves more. A
// small max_iter does not shorten it, since a long fit may need few iterations.
class TimeLimit {
 public:
  TimeLimit(const Operator& a, const SolveOptions& options)
      : limit_(kPerIteration * std::max(options.max_iterations, kIterationsOfPowers) +
               3000 * a.solve_cost(1)) {}

  double value() const { return limit_; }
  // Remembers the least finite cost that it has refused.
  bool allows(double cost) {
    if (cost > limit_) least_refused_ = std::min(least_refused_, cost);
    return cost <= limit_;
  }
  // Names that cost in the report of a fit that failed.
  void explain(Report& report) const {
    if (report.converged || least_refused_ == INFINITY) return;
    report.refused_seconds = least_refused_ / 1e9;
    report.iterations_to_allow = least_refused_ / kPerIteration;
  }

 private:
  static constexpr double kPerIteration = 3e11 / kIterationsOfPowers;

  double limit_, least_refused_ = INFINITY;
};

}  // namespace graphreg
