#pragma once

#include "regularize/components.hpp"

namespace graphreg {

// Writes 1 at each vertex of a piece that is all but a component without a label, and 0 elsewhere.
//
// A piece is loose if a random walk stays in it many times longer than a walk from a label takes to
// meet a label again. Whatever reaches the labels only through such pieces is loose too.
Report mark_loose_pieces(const LabelledComponent& component, Runtime& runtime);

}  // namespace graphreg
