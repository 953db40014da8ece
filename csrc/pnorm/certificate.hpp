#pragma once

#include "pnorm/spanning_tree.hpp"

namespace graphreg::pnorm {

// The energy of some voltages, and a proof that none have much less.
//
// The currents that the voltages drive nearly obey Kirchhoff's law. What is left over at each row
// is sent along the tree to a held row, which makes them a true flow f. Its power P = sum of f d is
// then the same for all voltages with these held values, and with D = sum of |f|^p / a, Hoelder's
// inequality bounds every energy from below by P^q / D^(q - 1).
struct Certificate {
  // `tree` may be null if no row is free.
  Certificate(const Network& network, double m, const Voltages& x, const SpanningTree* tree,
              Runtime& runtime);

  Buffer<double> flow;  // for each entry, out of its row
  double log_unit;      // of the flow and the energy
  double energy;
  double gap;  // the share of the energy by which it may exceed the least
};

}  // namespace graphreg::pnorm
