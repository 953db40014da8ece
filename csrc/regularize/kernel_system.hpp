#pragma once

#include <functional>

#include "regularize/fit.hpp"
#include "regularize/graded.hpp"
#include "regularize/remainder.hpp"

namespace graphreg {

// One fit's kernel among its labels, given the eigenvectors found so far. It is divided by its
// level: the value at which the labels or the noise stop telling eigenvectors apart.
class KernelSystem {
 public:
  // get_remainder() is not called if the remainder is negligible. `rough` is as in
  // Remainder::among.
  KernelSystem(const Fit& fit, const Operator& a, const Penalty& penalty, const Spectrum& spectrum,
               const std::function<Remainder&()>& get_remainder, bool rough, Runtime& runtime);

  bool is_usable() const { return is_resolved_ && (!remainder_ || remainder_->is_usable()); }
  int iterations() const { return among_ ? remainder_->iterations() : 0; }

  // Both estimate their error.
  Attempt solve(double tol, Runtime& runtime) const;
  Attempt leave_one_out(Runtime& runtime) const;

 private:
  using Solution = GradedKernel::Solution;

  double bias() const { return remainder_ && remainder_->is_biased() ? remainder_->finest() : 0; }
  GradedKernel factor(double moved, double jitter, Runtime& runtime) const;
  Dense low_part(const Dense& modes, Runtime& runtime) const;
  Dense values(const Solution& solution, double accuracy, Runtime& runtime) const;
  double sensitivity(const Solution& solution, Runtime& runtime) const;
  Attempt refined(const GradedKernel& kernel, Solution solution, double accuracy, double aim,
                  Runtime& runtime) const;

  const Fit& fit_;
  const Spectrum& spectrum_;
  int power_;
  bool is_uneven_, is_resolved_;
  Vector roots_, noise_, mixing_;
  Remainder* remainder_ = nullptr;
  const Dense* among_ = nullptr;
  double remainder_weight_ = 0, least_error_ = 0;
};

}  // namespace graphreg
