#include "linalg/aggregation.hpp"

namespace graphreg {
namespace {

constexpr Index kFree = -1;

// A row follows an edge that has this share of its heaviest, to a root not this many times lighter.
constexpr float kStrong = 0.5f, kHeavier = 4;

// In each part, a free row that can take free neighbours becomes their root.
void form_stars(const Level& level, const bool* may_join, Index* roots, Runtime& runtime) {
  level.for_parts(runtime, [&](Range part, Offset) {
    std::fill(roots + part.begin, roots + part.end, kFree);
    std::vector<Index> taken;
    for (Index i = part.begin; i < part.end; ++i) {
      if (roots[i] != kFree) continue;
      const auto row = level.row(i);
      if (taken.size() < row.size()) taken.resize(row.size());
      Index count = 0;
      for (const auto [j, weight] : row.first(level.runs[i].inside)) {
        taken[count] = j;
        count += (roots[j] == kFree) & (weight >= kStrong * level.heaviest[j]) &
                 (level.degrees[j] <= kHeavier * level.degrees[i]) & (!may_join || may_join[j]);
      }
      if (count == 0) continue;
      roots[i] = i;
      for (Index k = 0; k < count; ++k) roots[taken[k]] = i;
    }
  });
}

// The far end of the heaviest edge. Ties go to the larger degree, and then to the earlier row.
Index leader_of(const Level& level, Index i) {
  Index leader = i;
  float degree = -1;
  for (const auto [j, weight] : level.row(i)) {
    if (weight < level.heaviest[i]) continue;
    if (level.degrees[j] > degree || (level.degrees[j] == degree && j < leader)) {
      leader = j;
      degree = level.degrees[j];
    }
  }
  return leader;
}

}  // namespace

Aggregates aggregate(const Level& level, const bool* may_join, Runtime& runtime) {
  Buffer<Index> roots(level.n);
  form_stars(level, may_join, roots.data(), runtime);

  // The rest follow their heaviest edges. Between two free rows an edge is followed only towards
  // the one that ranks higher, which rules out cycles.
  const auto rank = [&](Index i) { return std::tuple(level.heaviest[i], level.degrees[i], -i); };
  Buffer<Index> links(level.n);
  level.for_parts(runtime, [&](Range part, Offset) {
    for (Index i = part.begin; i < part.end; ++i) {
      links[i] = roots[i];
      if (roots[i] != kFree) continue;
      const Index leader = !may_join || may_join[i] ? leader_of(level, i) : i;
      links[i] = roots[leader] != kFree || rank(leader) > rank(i) ? leader : i;
    }
  });

  Buffer<Index>& numbers = roots;
  Index count = 0;
  for (Index i = 0; i < level.n; ++i) {
    const bool kept = level.runs[i].all > 0 || may_join;
    numbers[i] = kept ? count : Aggregates::kNone;
    count += kept & (links[i] == i);
  }
  Buffer<Index> parents(level.n);
  runtime.for_each(level.n, [&](Offset i) {
    Index root = links[i];
    while (links[root] != root) root = links[root];
    parents[i] = numbers[root];
  });
  return Aggregates(std::move(parents), count);
}

}  // namespace graphreg
