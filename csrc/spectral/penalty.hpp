#pragma once

#include <cmath>
#include <compare>

#include "spectral/operator.hpp"

namespace graphreg {

// S as a function of the Laplacian: its power, or exp(time L) if the power is 0.
struct Smoothness {
  int power = 1;
  double time = 0;
  bool normalized = false;
};

// What S charges for an eigenvector, given its eigenvalue in an Operator. The charges can span far
// more than a double's range, so they are logarithms.
class Penalty {
 public:
  Penalty(const Smoothness& smoothness, const Operator& a)
      : power_(smoothness.power),
        offset_(power_ * a.log_unit()),
        rate_(power_ > 0 ? 0
                         : std::exp(std::min(std::log(smoothness.time) + a.log_unit(), 690.0))) {}

  // 0 for the heat kernel.
  int power() const { return power_; }
  double log(double x) const { return power_ > 0 ? power_ * std::log(x) + offset_ : rate_ * x; }
  // The inverse of log().
  double value_at(double log_charge) const {
    return power_ > 0 ? std::exp((log_charge - offset_) / power_) : log_charge / rate_;
  }
  // log(x) - log(reference), without the cancellation.
  double log_ratio(double x, double reference) const {
    return power_ > 0 ? power_ * std::log(x / reference) : rate_ * (x - reference);
  }
  // The change in x that multiplies the charge by e.
  double resolution(double x) const { return power_ > 0 ? x / power_ : 1 / rate_; }

  auto operator<=>(const Penalty&) const = default;

 private:
  int power_;
  double offset_, rate_;
};

}  // namespace graphreg
