#pragma once

#include <map>

#include "regularize/fit.hpp"
#include "regularize/remainder.hpp"
#include "regularize/time_limits.hpp"

namespace graphreg {

// Both algorithms on one component as f = G E (E'GE + noise)^-1 y, with G = S^+ and E the labels'
// places. G is split in two. The lowest eigenvectors, on which it can span any range, are treated
// one by one; the Remainder spans little enough for double precision. While the estimated error is
// too large, more eigenvectors are found.
//
// The eigenvectors and each remainder among the labels are kept, so further fits cost less.
class KernelForm {
 public:
  static constexpr Index kMaxLabels = 8192;

  KernelForm(std::shared_ptr<const Operator> a, const SolveOptions& options);

  const Operator& laplacian() const { return *a_; }
  const SolveOptions& options() const { return options_; }

  // Rough nanoseconds of solve().
  double cost(const Fit& fit, const Penalty& penalty, Runtime& runtime);
  Attempt solve(const Fit& fit, const Penalty& penalty, TimeLimit& limit, Runtime& runtime);
  // The same, sooner, but leaving less for later fits.
  Attempt solve_once(const Fit& fit, const Penalty& penalty, TimeLimit& limit, Runtime& runtime);
  // For each label, its target less what the others alone would predict. No vertex may repeat.
  Attempt leave_one_out(const Fit& fit, const Penalty& penalty, TimeLimit& limit, Runtime& runtime);

 private:
  enum class Task { kSolve, kSolveRoughly, kLeaveOneOut };

  // Numbers of eigenvectors.
  Index expected_count(const Fit& fit, const Penalty& penalty, Runtime& runtime);
  Index first_count(const Fit& fit, const Penalty& penalty, Runtime& runtime);
  Index next_count(Index tried, double error, const Fit& fit, const Penalty& penalty,
                   Runtime& runtime);
  double cost_with(Index count, const Fit& fit, const Penalty& penalty) const;
  Attempt until_accurate(Task task, const Fit& fit, const Penalty& penalty, TimeLimit& limit,
                         Runtime& runtime);

  std::shared_ptr<const Operator> a_;
  SolveOptions options_;
  Spectrum spectrum_;
  std::map<Penalty, Remainder> remainders_;
};

}  // namespace graphreg
