#pragma once

#include <numeric>

#include "base/buffer.hpp"

namespace graphreg {

// Union-find in which a set is named by its lowest element.
class DisjointSets {
 public:
  explicit DisjointSets(Offset count) : links_(count) {
    std::iota(links_.begin(), links_.end(), 0);
  }

  Index find(Index k) {
    while (links_[k] != k) k = links_[k] = links_[links_[k]];
    return k;
  }
  // Returns whether they were apart.
  bool join(Index a, Index b) {
    a = find(a), b = find(b);
    links_[std::max(a, b)] = std::min(a, b);
    return a != b;
  }

 private:
  Buffer<Index> links_;
};

}  // namespace graphreg
