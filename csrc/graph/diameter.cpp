#include "graph/diameter.hpp"

#include <array>
#include <span>
#include <vector>

namespace graphreg {
namespace {

// Searches from up to 64 sources at once, with a bit for each, and returns their largest
// eccentricity. It calls reach(vertex, hops) whenever a source first gets there.
template <class Reach>
Index search(const CsrView& graph, std::span<const Index> sources, Runtime& runtime,
             const Reach& reach) {
  std::vector<std::uint64_t> seen(graph.n), arriving(graph.n), leaving;
  std::vector<Index> frontier, next(sources.begin(), sources.end());
  for (std::size_t s = 0; s < sources.size(); ++s) {
    seen[sources[s]] = arriving[sources[s]] = std::uint64_t(1) << s;
  }
  Offset visits = 0;
  for (Index hops = 0;; ++hops) {
    frontier.swap(next);
    next.clear();
    leaving.clear();
    for (const Index i : frontier) leaving.push_back(std::exchange(arriving[i], 0));
    for (std::size_t k = 0; k < frontier.size(); ++k) {
      const Index i = frontier[k];
      reach(i, hops);
      if (++visits % 16384 == 0) runtime.poll();
      for (Offset e = graph.offsets[i]; e < graph.offsets[i + 1]; ++e) {
        const Index j = graph.columns[e];
        const std::uint64_t fresh = leaving[k] & ~seen[j];
        if (fresh == 0) continue;
        if (arriving[j] == 0) next.push_back(j);
        arriving[j] |= fresh;
        seen[j] |= fresh;
      }
    }
    if (next.empty()) return hops;
  }
}

// Where hops are few, whole passes over the edges cost less than lists of what has changed, and a
// cache line of sources costs little more than a word.
constexpr Index kFewHops = 40, kSourcesPerLine = 512;

Index search_by_passes(const CsrView& graph, std::span<const Index> sources, Runtime& runtime) {
  using Line = std::array<std::uint64_t, kSourcesPerLine / 64>;
  Buffer<Line> seen(graph.n, Line{}), next(graph.n);
  for (std::size_t s = 0; s < sources.size(); ++s)
    seen[sources[s]][s / 64] |= std::uint64_t(1) << s % 64;
  for (Index hops = 0;; ++hops, std::swap(seen, next)) {
    bool has_grown = false;
    for (Index i = 0; i < graph.n; ++i) {
      Line line = seen[i];
      for (Offset e = graph.offsets[i]; e < graph.offsets[i + 1]; ++e) {
        for (std::size_t w = 0; w < line.size(); ++w) line[w] |= seen[graph.columns[e]][w];
      }
      has_grown = has_grown || line != seen[i];
      next[i] = line;
      if (i % 16384 == 0) runtime.poll();
    }
    if (!has_grown) return hops;
  }
}

}  // namespace

Index diameter(const CsrView& graph, Runtime& runtime) {
  const Index n = graph.n;
  std::vector<Index> lower(n, 0), upper(n, n), hops(n), from_centre, open(n);
  std::iota(open.begin(), open.end(), 0);
  std::vector<bool> is_searched(n);
  Index longest = 0, radius = n;
  for (int round = 0, idle = 0; idle < 8 && !open.empty(); ++round) {
    // A far vertex may raise the diameter, and a central one lowers the others' bounds.
    Index source = *std::ranges::max_element(open, {}, [&](Index i) { return upper[i]; });
    for (Index i = 0; round % 2 && i < n; ++i) {
      if (!is_searched[i] && lower[i] < lower[source]) source = i;
    }
    is_searched[source] = true;
    const Index eccentricity =
        search(graph, {&source, 1}, runtime, [&](Index i, Index h) { hops[i] = h; });
    longest = std::max(longest, eccentricity);
    if (eccentricity < radius) radius = eccentricity, from_centre = hops;
    for (Index i = 0; i < n; ++i) {
      lower[i] = std::max({lower[i], hops[i], eccentricity - hops[i]});
      upper[i] = Index(std::min<Offset>(upper[i], Offset(eccentricity) + hops[i]));
    }
    // Of a longer path, one end is more than half its length from the centre. That holds for one
    // centre at a time, so the list is made afresh.
    const Offset before = Offset(open.size());
    open.clear();
    for (Index i = 0; i < n; ++i) {
      if (upper[i] > longest && from_centre[i] > longest / 2) open.push_back(i);
    }
    idle = before - Offset(open.size()) > 16 ? 0 : idle + 1;
    runtime.poll();
  }

  const bool is_shallow = longest <= kFewHops;
  std::vector<Index> found(runtime.threads(), longest);
  runtime.for_ranges(Offset(open.size()), is_shallow ? kSourcesPerLine : 64,
                     [&](Offset begin, Offset end, int thread) {
                       runtime.report("searching", double(begin) / double(open.size()));
                       const std::span sources(open.data() + begin, open.data() + end);
                       found[thread] = std::max(
                           found[thread],
                           is_shallow ? search_by_passes(graph, sources, runtime)
                                      : search(graph, sources, runtime, [](Index, Index) {}));
                     });
  return *std::ranges::max_element(found);
}

}  // namespace graphreg
