#pragma once

#include "linalg/level_graph.hpp"

namespace graphreg {

// Groups the rows into stars around roots. A row joins a group only along an edge that is among
// its own heaviest, whatever that edge is to the other end. So a heavy cluster is never split by
// its light neighbours, and the quality of the groups does not depend on the range of the weights.
//
// `may_join` is for merging a level further before it is used: a row that may not join can only be
// a root, and rows without edges are kept.
Aggregates aggregate(const LevelGraph& graph, const bool* may_join, Runtime& runtime);

}  // namespace graphreg
