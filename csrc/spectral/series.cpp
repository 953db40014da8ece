#include "spectral/series.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace graphreg {

std::optional<Series> Series::fit(const std::function<double(double)>& function, double lowest,
                                  double accuracy) {
  for (int nodes = 32; nodes <= 8192; nodes *= 2) {
    std::vector<double> cosines(4 * nodes), values(nodes);
    const double step = std::numbers::pi / (2 * nodes);
    for (int k = 0; k < 4 * nodes; ++k) cosines[k] = std::cos(k * step);
    // The end is included, since a narrow peak there could fall before the first node.
    double largest = std::abs(function(lowest));
    for (int k = 0; k < nodes; ++k) {
      values[k] = function(lowest + (1 - lowest) * std::pow(std::sin((k + 0.5) * step), 2));
      largest = std::max(largest, std::abs(values[k]));
    }
    Series series{lowest, std::vector<double>(nodes)};
    double at_lowest = 0;
    for (int j = 0; j < nodes; ++j) {
      double sum = 0;
      for (int k = 0; k < nodes; ++k) sum += values[k] * cosines[j * (2 * k + 1) & (4 * nodes - 1)];
      sum *= (j == 0 ? 1.0 : 2.0) / nodes;
      at_lowest += sum;
      series.coefficients[j] = j % 2 ? -sum : sum;
    }
    while (series.degree() > 0 && std::abs(series.coefficients.back()) <= accuracy * largest) {
      series.coefficients.pop_back();
    }
    const bool sees_the_end = std::abs(at_lowest - function(lowest)) <= 1e-3 * largest;
    if (sees_the_end && 4 * series.degree() < 3 * nodes) return series;
  }
  return std::nullopt;
}

double Series::bound() const {
  double sum = 0;
  for (const double coefficient : coefficients) sum += std::abs(coefficient);
  return sum;
}

Series Series::shortened(double accuracy) const {
  Series result = *this;
  double spare = accuracy * bound();
  while (result.degree() > 0 && (spare -= std::abs(result.coefficients.back())) >= 0) {
    result.coefficients.pop_back();
  }
  return result;
}

}  // namespace graphreg
