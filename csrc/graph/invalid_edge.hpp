#pragma once

#include <limits>
#include <stdexcept>
#include <string>

#include "base/errors.hpp"
#include "base/types.hpp"

namespace graphreg {

// Keeps the ends apart from the text, so that the caller can show their names.
struct InvalidEdge : std::invalid_argument {
  InvalidEdge(Offset from, Offset to, const std::string& problem)
      : std::invalid_argument(problem), source(from), target(to) {}
  Offset source, target;
};

inline bool is_valid_weight(double weight) {
  return weight >= 0 && weight <= std::numeric_limits<double>::max();
}

inline bool is_vertex(Offset vertex, Index n) { return std::uint64_t(vertex) < std::uint64_t(n); }

inline void check_edge(Offset source, Offset target, double weight, Index n) {
  if (!is_vertex(source, n) || !is_vertex(target, n)) {
    throw InvalidEdge(source, target,
                      message("has an end outside the graph's ", n, " vertices, counted from 0"));
  }
  if (!is_valid_weight(weight)) {
    throw InvalidEdge(source, target,
                      message("has weight ", weight,
                              "; weights are similarities, and must be finite and not negative"));
  }
}

}  // namespace graphreg
