#include "neighbors/neighbor_index.hpp"

#include "base/errors.hpp"
#include "neighbors/cell_index.hpp"
#include "neighbors/inverted_index.hpp"
#include "neighbors/kd_tree.hpp"

namespace graphreg {

std::unique_ptr<Searcher> make_searcher(const Points& points, const SearchOptions& options,
                                        Runtime& runtime) {
  if (points.is_sparse()) return std::make_unique<InvertedIndex>(points, runtime);
  if (points.dimension() <= kMaxTreeDimension) return std::make_unique<KdTree>(points, runtime);
  return std::make_unique<CellIndex>(points, options, runtime);
}

NeighborIndex::NeighborIndex(const Points& points, const SearchOptions& options, Runtime& runtime)
    : points_(points),
      places_(points, runtime),
      searcher_(make_searcher(places_.distinct(), options, runtime)) {}

const Searcher& NeighborIndex::searcher() const {
  if (!searcher_) throw std::invalid_argument("this index was given up to build a graph");
  return *searcher_;
}

Neighbors NeighborIndex::nearest(const Points* queries, Index k, Runtime& runtime) const {
  auto [lists, recall] = nearest_places(queries, k, runtime);
  if (places_.has_copies()) lists = points_at(lists, !queries, k, runtime);
  return in_callers_units(std::move(lists), runtime, recall);
}

std::pair<NearestLists, Recall> NeighborIndex::nearest_places(const Points* queries, Index k,
                                                              Runtime& runtime) const {
  if (k < 1 || k > points_.size() - !queries) {
    throw std::invalid_argument(message("k is ", k, " among ", points_.size(), " points"));
  }
  NearestLists lists(queries ? queries->size() : places_.size(),
                     std::min(k, places_.size() - !queries), runtime);
  const Recall recall = lists.indices.size() ? searcher().fill(queries, lists, runtime) : Recall();
  return {std::move(lists), recall};
}

NearestLists NeighborIndex::points_at(const NearestLists& near_places, bool of_places, Index k,
                                      Runtime& runtime) const {
  NearestLists lists(of_places ? points_.size() : near_places.queries, k, runtime);
  runtime.for_ranges(lists.queries, 1 + (1 << 15) / k, [&](Offset begin, Offset end, int) {
    for (Index i = Index(begin); i < end; ++i) {
      const auto offer_place = [&](Index place, double squared) {
        const Index count = std::min(places_.count_at(place), k + 1);
        for (Index rank = 0; rank < count && squared <= lists.reach(i); ++rank) {
          const Index point = places_.point_at(place, rank);
          if (!of_places || point != i) lists.offer(i, point, squared);
        }
      };
      const Offset row = of_places ? places_.place_of(i) : i;
      if (of_places) offer_place(Index(row), 0);
      for (Offset e = row * near_places.k; e < (row + 1) * near_places.k; ++e) {
        offer_place(near_places.indices[e], near_places.squared[e]);
      }
    }
  });
  return lists;
}

Neighbors NeighborIndex::in_callers_units(NearestLists lists, Runtime& runtime,
                                          Recall recall) const {
  runtime.for_each(lists.squared.size(),
                   [&](Offset e) { lists.squared[e] = points_.to_distance(lists.squared[e]); });
  return {lists.queries, lists.k, std::move(lists.indices), std::move(lists.squared), recall};
}

}  // namespace graphreg
