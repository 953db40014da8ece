#pragma once

#include "base/random.hpp"
#include "neighbors/searcher.hpp"
#include "neighbors/sketches.hpp"

namespace graphreg {

// A map that never increases a distance, times a constant. It centres the points and, where that
// saves work, keeps only their coordinates on some principal axes and the norm of the rest.
class Sketcher {
 public:
  // `pairs_per_point` is how many bounds the search is expected to compute for each point.
  Sketcher(const Points& points, Index k, double pairs_per_point, Random& random, Runtime& runtime);

  int width() const { return width_; }
  SketchRows sketch(const Points& points, Runtime& runtime) const;

  // The largest bound that sketches can have if their points are within this squared distance.
  float limit(double reach) const {
    if (reach < 0) return -float(kInfinity);
    const double bound = reach * unit_ * unit_ * (kStretch * (0.5 + 1e-6)) + 1e-30;
    return bound < 1e38 ? float(bound) : float(kInfinity);
  }

 private:
  int axis_count() const { return int(axes_.size() / center_.size()); }
  void load_centered(const Points& points, Offset begin, Offset end, double* out) const;
  template <class Use>
  void project(const Points& points, Runtime& runtime, const Use& use) const;
  void find_axes(const Points& sample, int count, Runtime& runtime);
  void keep_useful_axes(const Points& points, const Points& sample, Index k, double pairs_per_point,
                        Random& random, Runtime& runtime);

  std::vector<double> center_;
  double unit_;
  std::vector<double> axes_;  // orthonormal rows; none if all the coordinates are kept
  int width_;
};

}  // namespace graphreg
