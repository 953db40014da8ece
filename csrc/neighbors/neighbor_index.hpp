#pragma once

#include <memory>

#include "neighbors/places.hpp"
#include "neighbors/searcher.hpp"

namespace graphreg {

// The search method that suits the points, which must be distinct.
std::unique_ptr<Searcher> make_searcher(const Points& points, const SearchOptions& options,
                                        Runtime& runtime);

// For each query, k points and the caller's distances to them, ordered by distance and then index.
struct Neighbors {
  Index queries, k;
  Buffer<Index> indices;
  Buffer<double> distances;
  Recall recall;
};

// Points made ready for searching. It borrows their features, and any thread may use it.
class NeighborIndex {
 public:
  NeighborIndex(const Points& points, const SearchOptions& options, Runtime& runtime);

  const Points& points() const { return points_; }
  const Places& places() const { return places_; }
  const Searcher& searcher() const;
  // Frees most of the memory. There can be no search after it.
  void drop_searcher() { searcher_.reset(); }

  // Where `queries` is null they are the points, and none is its own neighbour.
  Neighbors nearest(const Points* queries, Index k, Runtime& runtime) const;

  // The two halves of nearest(): up to k other places for each query or place, and then the k
  // nearest of the points at those places.
  std::pair<NearestLists, Recall> nearest_places(const Points* queries, Index k,
                                                 Runtime& runtime) const;
  NearestLists points_at(const NearestLists& near_places, bool of_places, Index k,
                         Runtime& runtime) const;

  Neighbors in_callers_units(NearestLists lists, Runtime& runtime, Recall recall = {}) const;

 private:
  Points points_;
  Places places_;
  std::unique_ptr<Searcher> searcher_;
};

}  // namespace graphreg
