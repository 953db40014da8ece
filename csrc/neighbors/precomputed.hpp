#pragma once

#include "neighbors/neighbor_index.hpp"

namespace graphreg {

// The k least entries of each row of a square matrix of distances, its diagonal aside. Infinite
// entries, and those that a sparse matrix does not store, are not neighbours. Unlike other
// features, a sparse one may store zeros.
Neighbors nearest_in_matrix(const Features& distances, Index k, Runtime& runtime);

}  // namespace graphreg
