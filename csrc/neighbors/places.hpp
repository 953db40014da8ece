#pragma once

#include "neighbors/points.hpp"

namespace graphreg {

// Groups identical points. Searches see each place once, so no number of copies can slow them.
// Places are numbered in the order of their first points.
class Places {
 public:
  Places(const Points& points, Runtime& runtime);

  Index size() const { return distinct_.size(); }
  bool has_copies() const { return !starts_.empty(); }
  // The first point of each place.
  const Points& distinct() const { return distinct_; }

  Index place_of(Index point) const { return has_copies() ? place_of_[point] : point; }
  Index count_at(Index place) const {
    return has_copies() ? starts_[place + 1] - starts_[place] : 1;
  }
  // Points at one place are ranked by index.
  Index point_at(Index place, Index rank = 0) const {
    return has_copies() ? members_[starts_[place] + rank] : place;
  }
  // The reverse, where there are copies.
  Index rank_of(Index point) const {
    const auto first = members_.begin() + starts_[place_of_[point]];
    return Index(std::lower_bound(first, first + count_at(place_of_[point]), point) - first);
  }

 private:
  Points distinct_;
  std::vector<Index> place_of_, starts_, members_;
};

}  // namespace graphreg
