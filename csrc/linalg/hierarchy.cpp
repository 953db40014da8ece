#include "linalg/hierarchy.hpp"

#include "linalg/aggregation.hpp"

namespace graphreg {
namespace {

constexpr float kWellConnected = 0.45f;  // the share of an aggregate's volume that leaves it
constexpr double kWorkRatio = 2.8;       // how much cheaper a level should be than the last

// An aggregate that keeps much of its members' weight on its boundary is no slow mode, so the
// smoother copes if it is merged again. That is how social graphs, whose edges hardly thin out
// under one aggregation, get a cheap next level, while their paths and tails keep a fine one.
Buffer<bool> still_well_connected(const Level& fine, const Aggregates& aggregates,
                                  const Level& coarse, Runtime& runtime) {
  Buffer<bool> result(coarse.n);
  runtime.for_each(coarse.n, [&](Offset i) {
    float volume = 0;
    for (Index m = aggregates.member_starts[i]; m < aggregates.member_starts[i + 1]; ++m) {
      volume += fine.degrees[aggregates.members[m]];
    }
    result[i] = coarse.degrees[i] >= kWellConnected * volume;
  });
  return result;
}

Aggregates compose(Aggregates first, const Aggregates& second, Runtime& runtime) {
  runtime.for_each(first.parents.size(), [&](Offset i) {
    if (first.parents[i] != Aggregates::kNone) first.parents[i] = second.parents[first.parents[i]];
  });
  return Aggregates(std::move(first.parents), second.count);
}

}  // namespace

Hierarchy::Hierarchy(const CsrView& graph, double weight_unit, Runtime& runtime)
    : unit(weight_unit), threads(runtime.threads()) {
  levels.push_back(Level::from_graph(graph, unit, runtime));
  while (levels.back().entries > 0) {
    const Level& fine = levels.back();
    Aggregates groups = aggregate(fine, nullptr, runtime);
    Level coarse = fine.contract(groups, runtime);
    while (coarse.work() * kWorkRatio > fine.work() && coarse.n > 8) {
      const Buffer<bool> may_join = still_well_connected(fine, groups, coarse, runtime);
      const Aggregates merged = aggregate(coarse, may_join.data(), runtime);
      if (merged.count > 0.9 * coarse.n) break;
      coarse = coarse.contract(merged, runtime);
      groups = compose(std::move(groups), merged, runtime);
    }
    aggregates.push_back(std::move(groups));
    levels.push_back(std::move(coarse));
  }
}

}  // namespace graphreg
