#pragma once

#include "neighbors/cells.hpp"

namespace graphreg {

// A run of positions that starts a panel. Blocks are the units of work of a search.
struct PointBlock {
  Offset begin, end;

  int size() const { return int(end - begin); }
};
constexpr int kMaxBlock = 1024;

// Sketches sorted by cell and cut into blocks. The arrays are indexed by position.
struct Blocks {
  Blocks() = default;
  // With `split_cells`, no block spans two cells. `size` is at most kMaxBlock.
  Blocks(const SketchRows& rows, const Membership& members, Index cell_count, Offset size,
         bool split_cells, Runtime& runtime);

  Index count() const { return Index(list.size()); }
  Index cell_of_block(Index b) const { return cells[list[b].begin]; }

  std::vector<PointBlock> list;
  std::vector<Index> ids;  // -1 pads a block's last panel
  Buffer<Index> cells;
  Buffer<float> own_scores;
  SketchPanels panels;
};

}  // namespace graphreg
