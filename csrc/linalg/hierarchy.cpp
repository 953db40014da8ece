#include "linalg/hierarchy.hpp"

#include "linalg/aggregation.hpp"
#include "linalg/expander.hpp"

namespace graphreg {
namespace {

constexpr float kWellConnected = 0.45f;  // the share of an aggregate's volume that leaves it
constexpr double kWorkRatio = 2.8;       // how much cheaper a level should be than the last

// An aggregate that keeps much of its members' weight on its boundary is no slow mode, so the
// smoother copes if it is merged again. That is how social graphs, whose edges hardly thin out
// under one aggregation, get a cheap next level, while their paths and tails keep a fine one.
Buffer<bool> still_well_connected(const LevelGraph& fine, const Aggregates& aggregates,
                                  const LevelGraph& coarse, Runtime& runtime) {
  Buffer<bool> result(coarse.n);
  runtime.for_each(coarse.n, [&](Offset i) {
    float volume = 0;
    for (const Index member : aggregates.members_of(Index(i))) volume += fine.rows[member].degree;
    result[i] = coarse.rows[i].degree >= kWellConnected * volume;
  });
  return result;
}

Aggregates compose(Aggregates first, const Aggregates& second, Runtime& runtime) {
  runtime.for_each(first.parents.size(), [&](Offset i) {
    if (first.parents[i] != Aggregates::kNone) first.parents[i] = second.parents[first.parents[i]];
  });
  return Aggregates(std::move(first.parents), second.count, runtime);
}

std::pair<Aggregates, LevelGraph> coarsen(const LevelGraph& fine, Runtime& runtime) {
  Aggregates groups = aggregate(fine, nullptr, runtime);
  LevelGraph coarse = fine.contract(groups, runtime);
  while (coarse.work() * kWorkRatio > fine.work() && coarse.n > 8) {
    const Buffer<bool> may_join = still_well_connected(fine, groups, coarse, runtime);
    const Aggregates merged = aggregate(coarse, may_join.data(), runtime);
    if (merged.count > 0.9 * coarse.n) break;
    coarse = coarse.contract(merged, runtime);
    groups = compose(std::move(groups), merged, runtime);
  }
  return {std::move(groups), std::move(coarse)};
}

// The members of each aggregate in turn, and then the rows that are in none. Applied from the
// coarsest level down, it numbers every cluster in one run, so that few edges leave a cache-sized
// range of rows, or a thread's part.
Buffer<Index> finer_order(const Aggregates& aggregates, const Buffer<Index>& coarse_order,
                          Runtime& runtime) {
  const auto members_at = [&](Offset k) { return aggregates.members_of(coarse_order[k]); };
  const auto starts =
      prefix_sums<Index>(aggregates.count, [&](Offset k) { return members_at(k).size(); }, runtime);
  Buffer<Index> order(aggregates.parents.size());
  runtime.for_each(aggregates.count, [&](Offset k) {
    Index* out = &order[starts[k]];
    for (const Index member : members_at(k)) *out++ = member;
  });
  Index next = starts[aggregates.count];
  for (Index i = 0; next < order.size(); ++i) {
    if (aggregates.parents[i] == Aggregates::kNone) order[next++] = i;
  }
  return order;
}

Buffer<Index> as_numbered(Index n, Runtime& runtime) {
  Buffer<Index> order(n);
  runtime.for_each(n, [&](Offset i) { order[i] = Index(i); });
  return order;
}

// Empty if the graph proves to be no expander.
std::vector<Level> levels_of_expander(const LevelGraph& graph, Runtime& runtime) {
  const Buffer<Index> order = as_numbered(graph.n, runtime);
  std::vector<Level> levels;
  // Most edges leave any part, so it takes phases for a sweep to see new values.
  levels.emplace_back(graph, order, 0, runtime, true);
  if (!sweeps_suffice(levels[0], runtime)) return {};
  const Offset no_edges[2] = {0, 0};
  levels.emplace_back(LevelGraph::borrow({1, no_edges}, 1, runtime), as_numbered(1, runtime),
                      levels[0].parts.size(), runtime);
  levels[0].link(Buffer<Index>(graph.n, 0, runtime), order, levels[1], runtime);
  return levels;
}

}  // namespace

Hierarchy::Hierarchy(const CsrView& graph, double weight_unit, bool may_be_expander,
                     Runtime& runtime)
    : unit(weight_unit), threads(runtime.threads()) {
  std::vector<LevelGraph> graphs;
  std::vector<Aggregates> aggregates;
  graphs.push_back(LevelGraph::borrow(graph, unit, runtime));
  if (may_be_expander) levels = levels_of_expander(graphs[0], runtime);
  if (!levels.empty()) return;

  graphs[0].weigh_rows(runtime);
  while (graphs.back().entries > 0) {
    auto [groups, coarse] = coarsen(graphs.back(), runtime);
    aggregates.push_back(std::move(groups));
    graphs.push_back(std::move(coarse));
  }
  Buffer<Index> order = as_numbered(graphs.back().n, runtime);
  levels.emplace_back(graphs.back(), order, threads, runtime);
  for (; !aggregates.empty(); aggregates.pop_back()) {
    graphs.pop_back();
    order = finer_order(aggregates.back(), order, runtime);
    Level level(graphs.back(), order, threads, runtime);
    level.link(aggregates.back().parents, order, levels.back(), runtime);
    levels.push_back(std::move(level));
  }
  std::reverse(levels.begin(), levels.end());
}

}  // namespace graphreg
