#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "regularize/components.hpp"

namespace graphreg {

// Maps one component's labels to mean 0 and a size of about 1, column by column, and back. So no
// method depends on the labels' units, and none can overflow.
class Centring {
 public:
  explicit Centring(const LabelledComponent& component)
      : means_(component.columns, 0),
        spreads_(component.columns, 0),
        least_(component.columns, INFINITY),
        greatest_(component.columns, -INFINITY) {
    // Summing differences from the first label keeps the mean of equal labels exact.
    const double* const first = component.labels[0].values;
    const double share = 1.0 / double(component.labels.size());
    for (const auto& label : component.labels) {
      for (int c = 0; c < component.columns; ++c) {
        means_[c] += (label.values[c] - first[c]) * share;
        spreads_[c] = std::max(spreads_[c], std::abs(label.values[c] - first[c]));
        least_[c] = std::min(least_[c], label.values[c]);
        greatest_[c] = std::max(greatest_[c], label.values[c]);
      }
    }
    for (int c = 0; c < component.columns; ++c) means_[c] += first[c];
  }

  // If so, every method's answer is the mean.
  bool is_constant() const { return *std::max_element(spreads_.begin(), spreads_.end()) == 0; }
  double spread(int c) const { return spreads_[c]; }
  double centred(int c, double value) const {
    return spreads_[c] == 0 ? 0 : (value - means_[c]) / spreads_[c];
  }
  double restored(int c, double value) const { return means_[c] + value * spreads_[c]; }
  double within_range(int c, double value) const {
    return std::clamp(value, least_[c], greatest_[c]);
  }

 private:
  std::vector<double> means_, spreads_, least_, greatest_;
};

}  // namespace graphreg
