#pragma once

#include "graph/csr.hpp"
#include "linalg/block.hpp"
#include "spectral/dense.hpp"
#include "spectral/recurrence.hpp"

// Dense work wants whole columns, and sparse work wants Blocks. This is the bridge between them.
namespace graphreg {

// Runs body(first, count) over pieces of `columns` that each fit a block.
template <class Body>
void for_blocks(Offset columns, const Body& body) {
  for (Offset first = 0; first < columns; first += kMaxWidth) {
    body(first, std::min<Offset>(kMaxWidth, columns - first));
  }
}

// These multiply each row by its scale on the way.
void copy_to_block(DenseIn x, const Vector& scales, Block& block, Runtime& runtime);
Block to_block(DenseIn x, const Vector& scales, Runtime& runtime);
void from_block(const Block& block, const Vector& scales, DenseOut x, Runtime& runtime);

// One RecurrenceStep over all rows.
void recur(const CsrView& graph, const Vector& row_scales, Terms terms, const Block& x,
           const Block& source, Block& out, Runtime& runtime);

Vector row_sums(const CsrView& rows, Runtime& runtime);

}  // namespace graphreg
