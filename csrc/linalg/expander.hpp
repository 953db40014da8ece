#pragma once

#include "linalg/level.hpp"

// An expander has no slow mode but the constant one, so coarsening it would be wasted work.
namespace graphreg {

// A guess from a few rows of a connected graph, which must be numbered breadth first.
bool may_be_expander(const CsrView& graph, double lightest, double heaviest);

// The test: whether sweeps alone flatten random values quickly, and leave no cluster standing out.
bool sweeps_suffice(const Level& level, Runtime& runtime);

}  // namespace graphreg
