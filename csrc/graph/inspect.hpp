#pragma once

#include "graph/csr.hpp"

namespace graphreg {

// Throws unless the offsets rise from 0 to at most `stored`.
void check_offsets(const CsrView& rows, Offset stored, Runtime& runtime);

// Checks untrusted rows whose arrays hold `stored` entries, and throws if they are corrupt or hold
// an invalid weight. Returns whether they can be used as they are: exactly symmetric, without
// zeros or repeats. Loops and unsorted rows are fine. It streams through the arrays once.
bool inspect_rows(const CsrView& rows, Offset stored, Runtime& runtime);

}  // namespace graphreg
