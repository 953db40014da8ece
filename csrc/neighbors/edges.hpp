#pragma once

#include <cmath>
#include <optional>

#include "graph/graph.hpp"

namespace graphreg {

enum class Kernel { kSelfTuning, kGaussian, kBinary };

// Turns distances into weights.
struct Weighting {
  Kernel kernel = Kernel::kSelfTuning;
  std::optional<double> bandwidth;  // of the Gaussian

  // `reach` is the distance to the farthest neighbour of the edge's source.
  double operator()(double distance, double reach) const {
    if (kernel == Kernel::kBinary || distance == 0) return 1;
    const double ratio = kernel == Kernel::kGaussian ? distance / *bandwidth
                         : distance < reach          ? distance / reach
                                                     : 1;
    return std::exp((kernel == Kernel::kGaussian ? -0.5 : -4) * ratio * ratio);
  }

  // The same with a bandwidth for neighbours that typically reach this far, unless it has one.
  Weighting fitted_to(double reach) const { return {kernel, bandwidth.value_or(reach / 3)}; }
};

// Weighted pairs on their way to becoming a graph.
struct EdgeList {
  explicit EdgeList(Offset count) : sources(count), targets(count), weights(count) {}

  Offset size() const { return sources.size(); }
  void set(Offset e, Index source, Index target, double weight) {
    sources[e] = source;
    targets[e] = target;
    weights[e] = weight;
  }
  Entries entries(Index n) const {
    return {n, size(), sources.data(), targets.data(), weights.data()};
  }

  Buffer<Index> sources, targets;
  Buffer<double> weights;
};

}  // namespace graphreg
