#pragma once

#include "spectral/operator.hpp"

namespace graphreg {

// Roughly how an Operator's eigenvalues are spread, from the Chebyshev moments of random vectors.
class Density {
 public:
  // Below this, eigenvalues are taken to be evenly spaced.
  static constexpr double kResolution = 1.0 / 600;

  Density(const Operator& a, Runtime& runtime);

  double count_under(double value) const;
  // The inverse of count_under, and at most 1.
  double value_at(double count) const;

 private:
  Vector moments_;
};

}  // namespace graphreg
