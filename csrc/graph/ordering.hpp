#pragma once

#include <vector>

#include "graph/csr.hpp"

namespace graphreg {

// A breadth-first numbering. Neighbours get nearby numbers, which keeps solves in cache, and each
// component is one run of numbers. Components come in the order of their lowest vertices.
struct Ordering {
  Buffer<Index> vertex_at;    // new number -> the caller's
  Buffer<Index> position_of;  // the caller's -> new number
  std::vector<Index> component_starts;
};

Ordering breadth_first_ordering(const CsrView& rows, Runtime& runtime);

// The rows in the new order, without loops. A column counts from the start of its component.
Csr renumber(const CsrView& rows, bool may_have_loops, const Ordering& ordering, Runtime& runtime);

}  // namespace graphreg
