#pragma once

#include <atomic>

#include "neighbors/blocks.hpp"
#include "neighbors/sketcher.hpp"

namespace graphreg {

// Points with their sketches, as a scan reads them.
struct SketchedPoints {
  const Points& points;
  const Blocks& blocks;
};

// One search of queries against the blocks of an index. A pair must pass three tests, each dearer
// and sharper than the last: the query's margin to the block's cell, the bound from their sketches,
// and their distance.
class CellScan {
 public:
  // If `queries` and `targets` have the same blocks, a product serves both of its sides.
  CellScan(const Sketcher& sketcher, const Cells& cells, SketchedPoints targets,
           SketchedPoints queries, Collector& collector, Runtime& runtime);

  void set_stage(const char* stage) { stage_ = stage; }

  // Searches one block of each query's own cell. A collector that keeps the k nearest passes k,
  // and others 0. With a k it goes on through other blocks until the query has a finite reach, and
  // sweep() may then offer those again.
  void seed(Index k);

  // The share of the query's present reach that its squared margin to the cell takes up. It is
  // at most 1 if the cell has a point within reach.
  double share_needed(Offset position, Index cell) const;
  // Makes sweep() skip the cells that need more than this share, which makes it approximate.
  void restrict_to(double share);

  // Searches all the other blocks.
  void sweep();

  // How many pairs' sketches were multiplied.
  double pairs() const { return double(pairs_); }

 private:
  struct Task;
  enum class Pass { kOneWay, kUpward, kDownward };

  bool is_mutual() const { return among_targets_ && !groups_; }
  const float* allowance() const {
    return restricted_.size() ? restricted_.data() : limits_.data();
  }
  template <class Work>
  void for_blocks(double progress_from, double progress_to, const Work& work);
  void refresh(Offset position);
  float need(Offset position, float score, const Cells::Border* borders) const;
  Index home_of(const Task& task, Offset position) const;
  std::vector<Index> nearest_first(const Task& task, std::vector<Index> blocks) const;
  std::vector<Index> worth_visiting(const Task& task, Pass pass, bool near) const;
  void visit(Task& task, Pass pass, bool near);
  bool prepare(Task& task, Index target) const;
  void search_best_first(Task& task, Index target, Index k);
  void multiply(Task& task, Index target, bool both_ways);
  void measure(Task& task, const Index* rows, Offset first_column, int hits, bool both_ways);

  const Sketcher& sketcher_;
  const Cells& cells_;
  const SketchedPoints targets_, queries_;
  Collector& collector_;
  Runtime& runtime_;
  const bool among_targets_ = &targets_.blocks == &queries_.blocks;
  const Index* const groups_ = collector_.groups();
  const SketchKernels& loops_ = sketch_loops();
  const float blur_ = cells_.blur();

  // By query position, in the units of bounds. Another thread may be lowering a limit while it is
  // read; the old value is only less sharp.
  Buffer<float> limits_;
  Buffer<float> restricted_;        // empty while the scan is exact
  std::vector<Index> first_block_;  // of each cell, or -1
  std::vector<Index> block_cells_, block_groups_;
  std::vector<std::vector<bool>> served_;  // [A][B]: A's task offered A's points to all of B
  std::atomic<Offset> pairs_ = 0;
  const char* stage_ = kSearchStage;
  std::atomic<double> progress_ = 0;
};

}  // namespace graphreg
