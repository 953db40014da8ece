#include "neighbors/cell_scan.hpp"

#include <cmath>
#include <numeric>

namespace graphreg {
namespace {

constexpr float kUnbounded = float(kInfinity);

float as_bound(float margin) { return margin * std::abs(margin) / 2; }

// A value that at least `rank` of the scores do not exceed, and not many more: the scores are dealt
// into piles, and only the least of each pile is ranked.
float cut_above_least(const float* scores, int count, Index rank) {
  if (rank >= count) return kUnbounded;
  const int piles = std::min(count, int(whole_panels(2 * rank)));
  float least[kMaxBlock];
  std::fill_n(least, piles, kUnbounded);
  for (int first = 0; first < count; first += piles) {
    sketch_loops().lower_to(scores + first, 0, std::min(piles, count - first), least);
  }
  std::nth_element(least, least + rank - 1, least + piles);
  return least[rank - 1];
}

}  // namespace

// The workspace for one block of queries.
struct CellScan::Task {
  Index id;
  PointBlock block;
  int thread;
  SketchRows rows = {};
  std::vector<Index> chosen = {};  // the rows to multiply, in increasing order
  Buffer<Hit> hits = {};

  std::span<const Index> strip_at(std::size_t first) const {
    return {&chosen[first], std::min<std::size_t>(kStripRows, chosen.size() - first)};
  }

  template <class Test>
  void choose(const Test& test) {
    chosen.resize(block.size());
    Index count = 0;
    for (Index r = 0; r < block.size(); ++r) {
      chosen[count] = r;
      count += test(block.begin + r);
    }
    chosen.resize(count);
  }
};

CellScan::CellScan(const Sketcher& sketcher, const Cells& cells, SketchedPoints targets,
                   SketchedPoints queries, Collector& collector, Runtime& runtime)
    : sketcher_(sketcher),
      cells_(cells),
      targets_(targets),
      queries_(queries),
      collector_(collector),
      runtime_(runtime),
      limits_(queries.blocks.panels.size(), -kUnbounded),
      first_block_(cells.size(), -1) {
  runtime.for_each(limits_.size(), [&](Offset p) {
    if (queries.blocks.ids[p] >= 0) refresh(p);
  });
  const Blocks& blocks = targets.blocks;
  for (Index b = 0; b < blocks.count(); ++b) block_cells_.push_back(blocks.cell_of_block(b));
  for (Index b = blocks.count() - 1; b >= 0; --b) first_block_[block_cells_[b]] = b;
  for (Index b = 0; groups_ && b < blocks.count(); ++b) {
    const PointBlock& block = blocks.list[b];
    block_groups_.push_back(common_group(groups_, &blocks.ids[block.begin], block.size()));
  }
}

void CellScan::refresh(Offset position) {
  float limit = sketcher_.limit(collector_.reach(queries_.blocks.ids[position]));
  __atomic_store(&limits_[position], &limit, __ATOMIC_RELAXED);
}

template <class Work>
void CellScan::for_blocks(double progress_from, double progress_to, const Work& work) {
  const Blocks& blocks = queries_.blocks;
  runtime_.for_tasks(blocks.count(), [&](Offset b, int thread) {
    Task task{Index(b), blocks.list[b], thread};
    work(task);
    // Early blocks have more blocks above them.
    const double left = 1 - double(b + 1) / blocks.count();
    progress_ = progress_to - (progress_to - progress_from) * (is_mutual() ? left * left : left);
  });
}

Index CellScan::home_of(const Task& task, Offset position) const {
  return among_targets_ ? task.id : first_block_[queries_.blocks.cells[position]];
}

std::vector<Index> CellScan::nearest_first(const Task& task, std::vector<Index> blocks) const {
  const Cells::Border* const borders = cells_.borders_to(queries_.blocks.cell_of_block(task.id));
  std::sort(blocks.begin(), blocks.end(), [&](Index a, Index b) {
    return std::pair(borders[block_cells_[a]].per_score, b) >
           std::pair(borders[block_cells_[b]].per_score, a);
  });
  return blocks;
}

void CellScan::seed(Index k) {
  for_blocks(0, 0.05, [&](Task& task) {
    for (Offset p = task.block.begin; p < task.block.end;) {
      const Index home = home_of(task, p);
      task.chosen.clear();
      for (; p < task.block.end && home_of(task, p) == home; ++p) {
        if (limits_[p] >= 0) task.chosen.push_back(Index(p - task.block.begin));
      }
      if (home >= 0) search_best_first(task, home, k);
    }
    const auto unbounded = [&](Offset p) { return limits_[p] == kUnbounded; };
    if (task.choose(unbounded); k == 0 || task.chosen.empty()) return;
    std::vector<Index> all(targets_.blocks.count());
    std::iota(all.begin(), all.end(), 0);
    for (const Index target : nearest_first(task, std::move(all))) {
      search_best_first(task, target, k);
      if (task.choose(unbounded); task.chosen.empty()) return;
    }
  });
}

// The least limit with which the query could have a point in the cell that `borders` lead to.
float CellScan::need(Offset position, float score, const Cells::Border* borders) const {
  const Blocks& blocks = queries_.blocks;
  const Cells::Border border = borders[blocks.cells[position]];
  return as_bound((score - blocks.own_scores[position]) * border.per_score + border.offset -
                  blur_ * blocks.panels.scale(position));
}

double CellScan::share_needed(Offset position, Index cell) const {
  const Offset lane = position % kPanelSize;
  float scores[kStripRows * kPanelSize];
  cells_.score_against({&cell, 1}, queries_.blocks.panels.view(position - lane, position + 1),
                       scores);
  return need(position, scores[lane], cells_.borders_to(cell)) / limits_[position];
}

void CellScan::restrict_to(double share) {
  restricted_ = Buffer<float>(limits_.size());
  runtime_.for_each(limits_.size(), [&](Offset p) { restricted_[p] = float(limits_[p] * share); });
}

void CellScan::sweep() {
  if (!is_mutual()) {
    return for_blocks(0.05, 1, [&](Task& task) { visit(task, Pass::kOneWay, false); });
  }
  served_.assign(targets_.blocks.count(), std::vector<bool>(targets_.blocks.count()));
  // Near cells go first for all blocks, so that the far ones meet tight reaches on both sides.
  for_blocks(0.05, 0.15, [&](Task& task) { visit(task, Pass::kUpward, true); });
  for_blocks(0.15, 0.2, [&](Task& task) { visit(task, Pass::kDownward, true); });
  for_blocks(0.2, 0.9, [&](Task& task) { visit(task, Pass::kUpward, false); });
  for_blocks(0.9, 1, [&](Task& task) { visit(task, Pass::kDownward, false); });
}

std::vector<Index> CellScan::worth_visiting(const Task& task, Pass pass, bool near) const {
  const float* const allowed = allowance();
  const float most = *std::max_element(allowed + task.block.begin, allowed + task.block.end);
  const Index own = queries_.blocks.cell_of_block(task.id);
  std::vector<Index> blocks;
  for (Index b = 0; b < targets_.blocks.count() && most >= 0; ++b) {
    const Index cell = block_cells_[b];
    if (pass == Pass::kUpward && b <= task.id) continue;
    if (pass == Pass::kDownward && (b >= task.id || served_[b][task.id])) continue;
    if (pass != Pass::kOneWay && cells_.are_near(own, cell) != near) continue;
    if (among_targets_ && as_bound(cells_.borders_to(own)[cell].offset +
                                   cells_.borders_to(cell)[own].offset) > most) {
      continue;
    }
    blocks.push_back(b);
  }
  return nearest_first(task, std::move(blocks));
}

void CellScan::visit(Task& task, Pass pass, bool near) {
  const std::vector<Index> blocks = worth_visiting(task, pass, near);
  const PanelView queries = queries_.blocks.panels.view(task.block.begin, task.block.end);
  const Offset stride = whole_panels(task.block.size());
  const float* const allowed = allowance();
  Buffer<float> scores(kStripRows * stride);
  for (Offset next = 0; next < std::ssize(blocks); ++next) {
    if (next % kStripRows == 0) {
      Index cells[kStripRows];
      for (Offset r = 0; r < kStripRows; ++r) {
        cells[r] = block_cells_[blocks[std::min(next + r, std::ssize(blocks) - 1)]];
      }
      cells_.score_against(cells, queries, scores.data());
    }
    const Index target = blocks[next];
    const Cells::Border* const borders = cells_.borders_to(block_cells_[target]);
    const float* const to_target = &scores[next % kStripRows * stride];
    const auto in_reach = [&](Offset p) {
      return !(need(p, to_target[p - task.block.begin], borders) > allowed[p]);
    };
    if (pass == Pass::kOneWay) {
      task.choose([&](Offset p) {
        if (groups_ && in_reach(p)) refresh(p);  // the group may have found something nearer
        return in_reach(p) && allowed[p] >= 0 && home_of(task, p) != target;
      });
    } else {
      task.choose(in_reach);
    }
    // If most of this block needs the other, the reverse is likely too, and one product serves
    // both.
    const bool both_ways = pass == Pass::kUpward && 2 * std::ssize(task.chosen) > task.block.size();
    if (both_ways) {
      task.choose([](Offset) { return true; });
      served_[task.id][target] = true;
    }
    multiply(task, target, both_ways);
  }
}

// Returns whether any of the chosen rows has business with the target.
bool CellScan::prepare(Task& task, Index target) const {
  if (groups_) {
    std::erase_if(task.chosen, [&](Index r) {
      return groups_[queries_.blocks.ids[task.block.begin + r]] == block_groups_[target];
    });
  }
  if (task.chosen.empty()) return false;
  if (task.rows.size() == 0) {
    task.rows = queries_.blocks.panels.rows(task.block.begin, task.block.end);
    task.hits = Buffer<Hit>(kStripRows * kMaxBlock);
  }
  return true;
}

// Measures about k points with the least bounds first. The reach that they give rules out most of
// the others, where taking the points as they come would replace each neighbour several times.
void CellScan::search_best_first(Task& task, Index target, Index k) {
  if (!prepare(task, target)) return;
  const PointBlock block = targets_.blocks.list[target];
  const int padded = int(whole_panels(block.size()));
  Buffer<float> scores(kStripRows * padded);
  pairs_ += std::ssize(task.chosen) * block.size();
  for (std::size_t first = 0; first < task.chosen.size(); first += kStripRows) {
    const auto rows = task.strip_at(first);
    const Strip strip = task.rows.strip(rows);
    loops_.score(strip, targets_.blocks.panels.view(block.begin, block.end), scores.data());
    for (int r = 0; r < std::ssize(rows); ++r) {
      const float* const row = &scores[r * padded];
      const float half = strip.rows[r].half;
      const auto measure_between = [&](float low, float high) {
        high = std::min(high, limits_[task.block.begin + rows[r]]);
        const int hits = loops_.list_between(row, padded, half, low, high, r, task.hits.data());
        measure(task, rows.data(), block.begin, hits, false);
      };
      const float cut = k ? cut_above_least(row, padded, k + among_targets_) + half : -kUnbounded;
      measure_between(-kUnbounded, cut);
      measure_between(cut, kUnbounded);
    }
    if (first % 64 == 0) runtime_.report(stage_, progress_);
  }
}

void CellScan::multiply(Task& task, Index target, bool both_ways) {
  if (!prepare(task, target)) return;
  const PointBlock block = targets_.blocks.list[target];
  pairs_ += std::ssize(task.chosen) * block.size();
  // Columns are taken in stretches that stay in cache.
  const Offset stretch = 4 * whole_panels(1 + (1 << 14) / sketcher_.width());
  for (Offset begin = block.begin; begin < block.end; begin += stretch) {
    const PanelView columns =
        targets_.blocks.panels.view(begin, std::min(block.end, begin + stretch));
    for (std::size_t first = 0; first < task.chosen.size(); first += kStripRows) {
      const auto rows = task.strip_at(first);
      Strip strip = task.rows.strip(rows);
      for (int r = 0; r < std::ssize(rows); ++r) {
        strip.limits[r] = limits_[task.block.begin + rows[r]];
      }
      const int hits =
          loops_.filter(strip, columns, both_ways ? &limits_[begin] : nullptr, task.hits.data());
      if (hits) measure(task, rows.data(), begin, hits, both_ways);
    }
    runtime_.report(stage_, progress_);
  }
}

void CellScan::measure(Task& task, const Index* rows, Offset first_column, int hits,
                       bool both_ways) {
  const Index* const target_ids = targets_.blocks.ids.data();
  for (int h = 0; h < hits; ++h) {
    const Hit hit = task.hits[h];
    const Offset p = task.block.begin + rows[hit.row], q = first_column + hit.column;
    const bool for_query = hit.bound <= limits_[p];
    const bool for_target = both_ways && hit.bound <= limits_[q];
    if (!(for_query || for_target) || (among_targets_ && q == p)) continue;
    const Index i = queries_.blocks.ids[p], j = target_ids[q];
    if (groups_ && groups_[i] == groups_[j]) continue;
    if (h + 1 < hits) targets_.points.prefetch(target_ids[first_column + task.hits[h + 1].column]);
    const double query_reach = for_query ? collector_.reach(i) : -1;
    const double target_reach = for_target ? collector_.reach(j) : -1;
    const double squared = queries_.points.squared_distance(i, targets_.points, j,
                                                            std::max(query_reach, target_reach));
    if (squared <= query_reach) collector_.offer(i, j, squared, task.thread);
    if (squared <= query_reach || groups_) refresh(p);
    if (squared <= target_reach) {
      collector_.offer(j, i, squared, task.thread);
      refresh(q);
    }
  }
}

}  // namespace graphreg
