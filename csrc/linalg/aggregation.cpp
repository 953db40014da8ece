#include "linalg/aggregation.hpp"

#include <atomic>
#include <tuple>

#include "base/random.hpp"

namespace graphreg {
namespace {

constexpr Index kFree = -1;

// A row follows an edge that has this share of its heaviest, to a root not this many times lighter.
constexpr float kStrong = 0.6f, kHeavier = 4;

// A root takes at least this many rows, or else all that would follow it if they were free.
constexpr Index kLeastTaken = 3;

constexpr Index kLongestChain = 10;

// How much of its neighbours' weight moves with a hub, against its own heaviest edge.
constexpr float kHubLoad = 1.5f;

// A hub's neighbours move with it, since they have little else. Two such crowds are not one
// aggregate just because their hubs are neighbours, so a hub follows no other row.
bool is_hub(const LevelGraph& graph, Index i) {
  float load = 0;
  for (Offset e = graph.begins[i], end = graph.ends[i]; e < end; ++e) {
    const float weight = graph.single(graph.weights[e]);
    load += weight * (weight / graph.rows[graph.columns[e]].degree);
  }
  return load > kHubLoad * graph.rows[i].heaviest;
}

// In each part, a free row that can take enough free neighbours becomes their root.
void form_stars(const LevelGraph& graph, const bool* may_join, Index* roots, Runtime& runtime) {
  graph.parts.run(runtime, [&](Range part, Offset) {
    const Offset usual = graph.entries / graph.n;
    for (Index i = part.begin; i < part.end; ++i) {
      roots[i] = !may_join && graph.length(i) > usual && is_hub(graph, i) ? i : kFree;
    }
    std::vector<Index> taken;
    for (Index i = part.begin; i < part.end; ++i) {
      if (roots[i] != kFree && roots[i] != i) continue;
      if (Index(taken.size()) < graph.length(i)) taken.resize(graph.length(i));
      const float heaviest_follower = kHeavier * graph.rows[i].degree;
      Index willing = 0, count = 0;
      for (Offset e = graph.begins[i], end = graph.ends[i]; e < end; ++e) {
        const Index j = graph.columns[e];
        const bool inside = unsigned(j - part.begin) < unsigned(part.end - part.begin);
        const auto [degree, heaviest] = graph.rows[j];
        const bool follows = inside & (graph.single(graph.weights[e]) >= kStrong * heaviest) &
                             (degree <= heaviest_follower) & (!may_join || may_join[j]);
        taken[count] = j;
        willing += follows;
        count += follows & (roots[i + ((j - i) & -Index(inside))] == kFree);
      }
      if (count == 0 || count < std::min(willing, kLeastTaken)) continue;
      roots[i] = i;
      for (Index k = 0; k < count; ++k) roots[taken[k]] = i;
    }
  });
}

// The far end of the heaviest edge. Ties go to a row in a star, and then to the larger degree.
Index leader_of(const LevelGraph& graph, const Index* roots, Index i) {
  Index leader = i;
  std::tuple best(false, -1.0f, 0);
  for (Offset e = graph.begins[i], end = graph.ends[i]; e < end; ++e) {
    if (graph.single(graph.weights[e]) < graph.rows[i].heaviest) continue;
    const Index j = graph.columns[e];
    const std::tuple merit(roots[j] != kFree, graph.rows[j].degree, -j);
    if (merit > best) best = merit, leader = j;
  }
  return leader;
}

// Follows the links to their ends. A long chain, as along the heavy rail of a ladder, would be a
// useless aggregate and take quadratic time, so it is cut at about every third row.
void find_roots(Buffer<Index>& links, Buffer<Index>& roots, Runtime& runtime) {
  const auto follow = [&](Offset i, Offset steps) {
    Index root = links[links[i]];
    for (; steps > 2 && links[root] != root; --steps) root = links[root];
    return root;
  };
  const auto is_deep = [&](Offset i) { return links[roots[i]] != roots[i]; };
  std::atomic<bool> any_deep = false;
  runtime.for_each(links.size(), [&](Offset i) {
    roots[i] = follow(i, kLongestChain);
    if (is_deep(i)) any_deep.store(true, std::memory_order_relaxed);
  });
  if (!any_deep) return;
  Buffer<Index> cut(links.size());
  runtime.for_each(links.size(), [&](Offset i) {
    // Local minima of a hash are spaced more evenly than independent draws.
    const auto hash = [](Offset k) { return mix_bits(mix_bits(k)); };
    const Index next = links[i];
    cut[i] = is_deep(i) && hash(next) < std::min(hash(i), hash(links[next])) ? Index(i) : next;
  });
  links = std::move(cut);
  runtime.for_each(links.size(), [&](Offset i) { roots[i] = follow(i, links.size()); });
}

}  // namespace

Aggregates aggregate(const LevelGraph& graph, const bool* may_join, Runtime& runtime) {
  Buffer<Index> roots(graph.n);
  form_stars(graph, may_join, roots.data(), runtime);

  // The rest follow their heaviest edges. Between two free rows an edge is followed only towards
  // the one that ranks higher, which rules out cycles.
  const auto rank = [&](Index i) {
    return std::tuple(graph.rows[i].heaviest, graph.rows[i].degree, -i);
  };
  Buffer<Index> links(graph.n);
  graph.parts.run(runtime, [&](Range part, Offset) {
    for (Index i = part.begin; i < part.end; ++i) {
      links[i] = roots[i];
      if (roots[i] != kFree) continue;
      const Index leader = !may_join || may_join[i] ? leader_of(graph, roots.data(), i) : i;
      links[i] = roots[leader] != kFree || rank(leader) > rank(i) ? leader : i;
    }
  });
  find_roots(links, roots, runtime);

  const auto is_kept = [&](Offset i) { return may_join || graph.length(Index(i)) > 0; };
  const auto numbers =
      prefix_sums<Index>(graph.n, [&](Offset i) { return (roots[i] == i) & is_kept(i); }, runtime);
  runtime.for_each(
      graph.n, [&](Offset i) { roots[i] = is_kept(i) ? numbers[roots[i]] : Aggregates::kNone; });
  return Aggregates(std::move(roots), numbers[graph.n], runtime);
}

}  // namespace graphreg
