#include "neighbors/connect.hpp"

#include <mutex>

#include "base/disjoint_sets.hpp"

namespace graphreg {
namespace {

constexpr Index kThinnedPoints = 100000;

// The order is total, so the links that the groups choose cannot form a cycle.
struct Link {
  double squared = kInfinity;
  Index low = -1, high = -1;

  auto operator<=>(const Link&) const = default;
};

// Finds each group's shortest link to another. The largest group is excused: it would cost the
// most, and the others' links join it too.
class ShortestLinks final : public Collector {
 public:
  ShortestLinks(const std::vector<Index>& groups, Index count)
      : links(count), groups_(groups), reaches_(count), locks_(count) {
    std::vector<Index> sizes(count);
    for (const Index group : groups) ++sizes[group];
    for (auto& reach : reaches_) reach.store(kInfinity, std::memory_order_relaxed);
    reaches_[std::max_element(sizes.begin(), sizes.end()) - sizes.begin()] = -1;
  }

  const Index* groups() const override { return groups_.data(); }
  double reach(Index query) const override {
    return reaches_[groups_[query]].load(std::memory_order_relaxed);
  }
  void offer(Index query, Index point, double squared, int) override {
    const Index group = groups_[query];
    if (group == groups_[point] || squared > reach(query)) return;
    const std::lock_guard lock(locks_[group]);
    links[group] =
        std::min(links[group], {squared, std::min(query, point), std::max(query, point)});
    reaches_[group].store(links[group].squared, std::memory_order_relaxed);
  }

  std::vector<Link> links;

 private:
  const std::vector<Index>& groups_;
  std::vector<std::atomic<double>> reaches_;
  std::vector<SpinLock> locks_;
};

// Boruvka's algorithm: each round adds every group's shortest link, and so halves their number.
std::vector<Link> spanning_links(const Searcher& searcher, std::vector<Index> groups, Index count,
                                 Runtime& runtime) {
  DisjointSets joined(count);
  std::vector<Link> tree;
  while (std::ssize(tree) + 1 < count) {
    ShortestLinks shortest(groups, count);
    searcher.search(nullptr, shortest, runtime);
    for (const Link& link : shortest.links) {
      if (link.low >= 0 && joined.join(groups[link.low], groups[link.high])) tree.push_back(link);
    }
    for (Index& group : groups) group = joined.find(group);
  }
  return tree;
}

// Of two graphs with sorted rows and no edge in common.
Csr united(Csr a, const Csr& b, Runtime& runtime) {
  const auto length = [&](Index i) {
    return a.offsets[i + 1] - a.offsets[i] + b.offsets[i + 1] - b.offsets[i];
  };
  Csr both = Csr::with_row_lengths(a.view().n, length, runtime);
  for_rows(both.view(), runtime, [&](Index i, int) {
    for (Offset p = a.offsets[i], q = b.offsets[i]; p + q < both.offsets[i + 1];) {
      const bool from_a =
          q == b.offsets[i + 1] || (p < a.offsets[i + 1] && a.columns[p] < b.columns[q]);
      both.columns[p + q] = from_a ? a.columns[p] : b.columns[q];
      both.weights[p + q] = from_a ? a.weights[p] : b.weights[q];
      ++(from_a ? p : q);
    }
  });
  return both;
}

}  // namespace

Graph connect(const Graph& graph, const NeighborIndex& index, const Weighting& weighting,
              bool thinned, Runtime& runtime) {
  // Copies are in one component already, so places can stand for them.
  const Places& places = index.places();
  const Buffer<Index> components = graph.component_ids();
  const Index stride = thinned ? 1 + places.size() / kThinnedPoints : 1;
  std::vector<Index> points, groups, seen(graph.n_components());
  for (Index place = 0; place < places.size(); ++place) {
    const Index point = places.point_at(place);
    if (seen[components[point]]++ % stride != 0) continue;
    points.push_back(point);
    groups.push_back(components[point]);
  }
  const std::unique_ptr<Searcher> of_sample =
      stride > 1 ? make_searcher(index.points().subset(points), {Effort::kExact, 1}, runtime)
                 : nullptr;
  const std::vector<Link> links = spanning_links(of_sample ? *of_sample : index.searcher(),
                                                 std::move(groups), graph.n_components(), runtime);

  EdgeList edges(std::ssize(links));
  Offset out = 0;
  for (const Link& link : links) {
    const double length = index.points().to_distance(link.squared);
    edges.set(out++, points[link.low], points[link.high],
              std::max(weighting(length, length), std::exp(-4.0)));
  }
  const Csr added = assemble_edges(edges.entries(graph.n_vertices()), Merge::kMax, runtime);
  return Graph(united(graph.adjacency(runtime), added, runtime).view(), runtime, false);
}

}  // namespace graphreg
