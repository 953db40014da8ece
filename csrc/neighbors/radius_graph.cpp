#include "neighbors/radius_graph.hpp"

#include <deque>

#include "base/errors.hpp"
#include "base/machine.hpp"
#include "base/random.hpp"
#include "neighbors/connect.hpp"

namespace graphreg {
namespace {

// Passes on the offers within a radius. The test is made in the caller's units, so that a radius
// taken from nearest_neighbors includes that neighbour.
template <class Take>
class Within final : public Collector {
 public:
  Within(const Points& points, double radius, Take take)
      : points_(points),
        radius_(radius),
        reach_(points.to_squared(radius) * (1 + 1e-14)),
        take_(take) {}

  double reach(Index) const override { return reach_; }
  void offer(Index query, Index point, double squared, int thread) override {
    const double distance = points_.to_distance(squared);
    if (distance <= radius_) take_(query, point, distance, thread);
  }

 private:
  const Points& points_;
  double radius_, reach_;
  Take take_;
};

struct Pair {
  Index a, b;
  double distance;
};

// Aligned so that no two threads write to one cache line.
struct alignas(128) Found {
  std::deque<Pair> pairs;
  double count = 0;
};

void require_room_for(double edges, double radius) {
  constexpr double kBytesToAssemble = 16 + 32 + 24;
  require_memory((sizeof(Pair) + kBytesToAssemble) * edges,
                 message("With radius=", radius, ", a graph of about ", Offset(edges), " edges"));
}

double estimate_edges(const NeighborIndex& index, double radius, Runtime& runtime) {
  const Index n = index.points().size();
  const Points sample = index.points().subset(Random(0).sample(n, 128));
  std::vector<Found> found(runtime.threads());
  Within counter(sample, radius, [&](Index, Index place, double, int thread) {
    found[thread].count += index.places().count_at(place);
  });
  index.searcher().search(&sample, counter, runtime);
  double total = -sample.size();
  for (const Found& part : found) total += part.count;
  return total / sample.size() * n / 2;
}

EdgeList list_edges(const NeighborIndex& index, double radius, const Weighting& weighting,
                    Runtime& runtime) {
  const Places& places = index.places();
  std::vector<Found> found(runtime.threads());
  const auto take = [&](Index a, Index b, double distance, int thread) {
    if (a > b) return;
    found[thread].pairs.push_back({a, b, distance});
    const double count = places.count_at(a);
    found[thread].count += a == b ? count * (count - 1) / 2 : count * places.count_at(b);
  };
  Within collector(index.points(), radius, take);
  index.searcher().search(nullptr, collector, runtime);
  for (Index place = 0; place < places.size(); ++place) {
    if (places.count_at(place) > 1) take(place, place, 0, 0);
  }

  std::vector<double> starts = {0};
  for (const Found& part : found) starts.push_back(starts.back() + part.count);
  require_room_for(starts.back(), radius);
  EdgeList edges(Offset(starts.back()));
  runtime.for_tasks(std::ssize(found), [&](Offset part, int) {
    Offset out = Offset(starts[part]);
    for (const auto& [a, b, distance] : found[part].pairs) {
      const double weight = weighting(distance, radius);
      for (Index r = 0; r < places.count_at(a); ++r) {
        for (Index s = a == b ? r + 1 : 0; s < places.count_at(b); ++s) {
          edges.set(out++, places.point_at(a, r), places.point_at(b, s), weight);
          if (out % 65536 == 0) runtime.poll();
        }
      }
    }
  });
  return edges;
}

}  // namespace

Graph radius_graph(const NeighborIndex& index, double radius, const Weighting& weighting,
                   bool connected, Runtime& runtime) {
  const Index n = index.points().size();
  if (n > 2000) require_room_for(estimate_edges(index, radius, runtime), radius);
  const Weighting fitted = weighting.fitted_to(radius);
  const Csr rows =
      assemble_edges(list_edges(index, radius, fitted, runtime).entries(n), Merge::kMax, runtime);
  Graph graph(rows.view(), runtime);
  if (connected && graph.n_components() > 1) return connect(graph, index, fitted, false, runtime);
  return graph;
}

}  // namespace graphreg
