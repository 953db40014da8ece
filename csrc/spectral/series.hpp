#pragma once

#include <functional>
#include <optional>
#include <vector>

namespace graphreg {

// A polynomial, as a sum of the Chebyshev polynomials of the interval [lowest, 1].
struct Series {
  // The shortest series within `accuracy` of the function's largest value, if one is short enough
  // to be of use.
  static std::optional<Series> fit(const std::function<double(double)>& function, double lowest,
                                   double accuracy);

  int degree() const { return int(coefficients.size()) - 1; }
  // On its absolute value over the interval.
  double bound() const;
  // Without the last terms that together are within `accuracy` of the bound.
  Series shortened(double accuracy) const;

  double lowest;
  std::vector<double> coefficients;
};

}  // namespace graphreg
