#pragma once

#include "graph/csr.hpp"

namespace graphreg {

// Throws unless the offsets rise from 0 to at most `stored`.
void check_offsets(const CsrView& rows, Offset stored, Runtime& runtime);

struct RowsFound {
  bool are_usable;  // exactly symmetric, without zeros or repeats; unsorted rows are fine
  bool have_loops;
};

// Checks untrusted rows whose arrays hold `stored` entries, and throws if they are corrupt or hold
// an invalid weight. It streams through the arrays once.
RowsFound inspect_rows(const CsrView& rows, Offset stored, Runtime& runtime);

}  // namespace graphreg
