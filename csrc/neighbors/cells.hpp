#pragma once

#include <vector>

#include "base/random.hpp"
#include "neighbors/sketches.hpp"

namespace graphreg {

// Which cell each sketch is in, and its score against that cell's centre, raised to cover rounding.
struct Membership {
  Buffer<Index> cells;
  Buffer<float> scores;
};

// Divides sketches into cells by k-means, and bounds the distance from a point to a whole cell.
//
// For cells A and B, f(x) = score(x, B) - score(x, A) is linear in x, and its slope is the distance
// between their centres. Knowing the largest f in B, (f(x) - largest) / slope is a lower bound on
// the distance from x to any member of B. It is called the margin of x to B.
class Cells {
 public:
  // The margin to B of a point x in A is (score(x, B) - its own score) * per_score + offset, less
  // blur() times its scale. No member of A has one below the offsets of both directions together.
  struct Border {
    float per_score, offset;
  };

  Cells() = default;
  // Makes cells of about `target` members, and leaves the rows' own membership in `members`.
  Cells(const SketchRows& rows, Index target, Membership& members, Random& random,
        Runtime& runtime);

  Index size() const { return Index(centers_.size()); }
  // Indexed by the cell A. A larger per_score means nearer centres.
  const Border* borders_to(Index b) const { return &borders_[Offset(b) * size()]; }
  float blur() const;
  // Whether either is among the few whose centres are nearest to the other's.
  bool are_near(Index a, Index b) const {
    const auto [low, high] = std::minmax(a, b);
    return borders_to(low)[high].per_score >= std::min(near_from_[a], near_from_[b]);
  }

  // Writes [cell][point] the scores of some points against up to kStripRows cells.
  void score_against(std::span<const Index> cells, const PanelView& points, float* scores) const;

  Membership locate(const SketchRows& rows, Runtime& runtime) const;

 private:
  void set_centers(const std::vector<double>& coordinates, int width, Runtime& runtime);
  template <class Use>
  void score_all(const SketchRows& rows, std::span<const Index> chosen, Runtime& runtime,
                 const Use& use) const;
  void train(const SketchRows& rows, Index target, Random& random, Runtime& runtime);

  SketchRows centers_;
  SketchPanels center_panels_;
  Buffer<Border> borders_;
  std::vector<float> near_from_;
};

}  // namespace graphreg
