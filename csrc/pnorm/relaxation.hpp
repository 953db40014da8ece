#pragma once

#include "pnorm/network.hpp"

namespace graphreg::pnorm {

// Whether the currents at a vertex are so far apart that straight lines describe them badly.
bool is_lopsided(double net, double total);

struct Move {
  Index row;
  double value;
};

// Nonlinear Gauss-Seidel, for m > 1: moves each marked row to where its own currents balance, and
// then the neighbours that this upsets. Moves below `negligible` upset nobody. Returns the moves
// in order, and overwrites the marks.
//
// Newton's method shrinks a drop that is too large by only 1 / m of itself in a step, and the
// energy does not notice if that happens where currents are small. This mends it on the spot.
std::vector<Move> relax(const Network& network, const Law& law, double negligible,
                        Buffer<bool>& marked, const Voltages& x, Runtime& runtime);

}  // namespace graphreg::pnorm
