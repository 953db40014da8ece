#pragma once

#include <cstdint>

#include "base/dispatch.hpp"
#include "base/types.hpp"

namespace graphreg {

// What one pass finds in a stretch of untrusted rows. It does not say where.
struct EntryScan {
  // The entries (i, j) and (j, i) of equal weight have opposite fingerprints, so those of a
  // symmetric matrix sum to zero. That spares a transpose; any other matrix does so with a chance
  // of about 2^-64.
  std::uint64_t fingerprints;
  bool has_odd_entries;  // a column out of range, or a weight that is not positive and finite
  bool has_loops;
  bool is_sorted;  // within each row, and strictly
};

// The offsets of the rows [first, last) must have been checked.
GRAPHREG_DECLARE_PER_ISA(EntryScan scan_entries(Index n, const Offset* offsets,
                                                const Index* columns, const double* weights,
                                                Index first, Index last))

}  // namespace graphreg
