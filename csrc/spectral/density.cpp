#include "spectral/density.hpp"

#include <cmath>
#include <numbers>

namespace graphreg {
namespace {

constexpr int kMoments = 128, kProbes = 4;

}  // namespace

Density::Density(const Operator& a, Runtime& runtime) {
  Random random(1);
  moments_ = a.moments(random_matrix(a.n(), kProbes, random).cwiseSign(), kMoments, runtime);
  // Jackson's kernel keeps the density positive.
  const double step = std::numbers::pi / (kMoments + 1);
  for (int j = 0; j < kMoments; ++j) {
    const double damping =
        (kMoments + 1 - j) * std::cos(j * step) + std::sin(j * step) / std::tan(step);
    moments_[j] *= damping / (kMoments + 1);
  }
}

double Density::count_under(double value) const {
  if (value < kResolution) return count_under(kResolution) * std::max(value, 0.0) / kResolution;
  const double angle = std::acos(2 * std::min(value, 1.0) - 1);
  double count = moments_[0] * (std::numbers::pi - angle);
  for (int j = 1; j < kMoments; ++j) count -= 2 * moments_[j] * std::sin(j * angle) / j;
  return count / std::numbers::pi;
}

double Density::value_at(double count) const {
  const double lowest = count_under(kResolution);
  if (count < lowest) return kResolution * count / lowest;
  double value = kResolution;
  while (value < 1 && count_under(value) < count) value *= 1.05;
  return std::min(value, 1.0);
}

}  // namespace graphreg
