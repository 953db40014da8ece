#include "neighbors/connect.hpp"

#include <mutex>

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
  std::vector<Index> parent(count);
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](Index group) {
    while (parent[group] != group) group = parent[group] = parent[parent[group]];
    return group;
  };
  std::vector<Link> tree;
  while (std::ssize(tree) + 1 < count) {
    ShortestLinks shortest(groups, count);
    searcher.search(nullptr, shortest, runtime);
    for (const Link& link : shortest.links) {
      if (link.low < 0) continue;
      const Index a = root(groups[link.low]), b = root(groups[link.high]);
      if (a != b) tree.push_back(link);
      parent[a] = b;
    }
    for (Index& group : groups) group = root(group);
  }
  return tree;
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

  const Csr old = graph.adjacency(runtime);
  EdgeList edges(graph.n_edges() + std::ssize(links));
  Offset out = 0;
  for (Index i = 0; i < graph.n_vertices(); ++i) {
    for (Offset e = old.offsets[i]; e < old.offsets[i + 1] && old.columns[e] < i; ++e) {
      edges.set(out++, i, old.columns[e], old.weights[e]);
    }
    if (i % 65536 == 0) runtime.poll();
  }
  for (const Link& link : links) {
    const double length = index.points().to_distance(link.squared);
    edges.set(out++, points[link.low], points[link.high],
              std::max(weighting(length, length), std::exp(-4.0)));
  }
  return Graph(assemble_edges(edges.entries(graph.n_vertices()), Merge::kMax, runtime).view(),
               runtime);
}

}  // namespace graphreg
