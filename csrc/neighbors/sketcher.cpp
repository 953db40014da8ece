#include "neighbors/sketcher.hpp"

#include <cmath>

#include "base/blas.hpp"

namespace graphreg {
namespace {

constexpr Offset kBatch = 128;        // rows in one BLAS product
constexpr Index kAxesPayFrom = 6000;  // points
constexpr int kMaxWidth = 192, kWidthStep = 16;

// Unlike the mean, it stays among the points whatever the outliers.
std::vector<double> median_of(const Points& sample) {
  const Offset count = sample.size(), dimension = sample.dimension();
  std::vector<double> rows(count * dimension), column(count), median(dimension);
  for (Index i = 0; i < count; ++i) sample.load(i, &rows[i * dimension]);
  for (Offset j = 0; j < dimension; ++j) {
    for (Offset i = 0; i < count; ++i) column[i] = rows[i * dimension + j];
    std::nth_element(column.begin(), column.begin() + count / 2, column.end());
    median[j] = column[count / 2];
  }
  return median;
}

double squared_norm(const double* x, int size) {
  return GRAPHREG_DISPATCH(row_kernels)().squared_norm(x, size);
}

double norm_of_rest(double whole, const double* kept, int count) {
  return std::sqrt(std::max(whole - squared_norm(kept, count), 0.0));
}

// Each probe's distance to its k-th neighbour, by brute force.
NearestLists measure_reach(const Points& probes, const Points& points, Index k, Runtime& runtime) {
  NearestLists lists(probes.size(), std::min(k + 1, points.size()), runtime);
  runtime.for_ranges(points.size(), points.grain(), [&](Offset begin, Offset end, int) {
    for (Index j = Index(begin); j < end; ++j) {
      for (Index p = 0; p < probes.size(); ++p) {
        lists.offer(p, j, probes.squared_distance(p, points, j, lists.reach(p)));
      }
    }
  });
  return lists;
}

}  // namespace

Sketcher::Sketcher(const Points& points, Index k, double pairs_per_point, Random& random,
                   Runtime& runtime)
    : center_(median_of(points.subset(random.sample(points.size(), 31)))),
      // This leaves float32 room for the squares of both the largest and far smaller differences.
      unit_(0x1p30 / points.extent()),
      width_(points.dimension() + points.dimension() % 2) {
  const int widest = std::min(kMaxWidth, points.dimension() / 2 / kWidthStep * kWidthStep);
  if (points.size() < kAxesPayFrom || widest == 0) return;
  const Points sample = points.subset(random.sample(points.size(), 2048));
  find_axes(sample, widest - 1, runtime);
  keep_useful_axes(points, sample, k, pairs_per_point, random, runtime);
}

void Sketcher::load_centered(const Points& points, Offset begin, Offset end, double* out) const {
  const double unit = unit_;
  const Offset dimension = points.dimension();
  for (Offset i = begin; i < end; ++i, out += dimension) {
    points.load(Index(i), out);
    for (Offset j = 0; j < dimension; ++j) out[j] = (out[j] - center_[j]) * unit;
    // Pulling a remote query into a box around the points brings it closer to them all.
    if (points.extent() * unit < 0x1p34) continue;
    for (Offset j = 0; j < dimension; ++j) out[j] = std::clamp(out[j], -0x1p35, 0x1p35);
  }
}

// Calls use(i, coordinates on the axes, squared norm) for each point. Float64 keeps the rounding
// far below that of the sketches.
template <class Use>
void Sketcher::project(const Points& points, Runtime& runtime, const Use& use) const {
  const int dimension = points.dimension(), count = axis_count();
  runtime.for_ranges(points.size(), 4 * kBatch, [&](Offset first, Offset last, int) {
    const Offset batch = std::min(kBatch, last - first);
    Buffer<double> centered(batch * dimension), projected(batch * count);
    for (Offset begin = first; begin < last; begin += batch) {
      const int rows = int(std::min(batch, last - begin));
      load_centered(points, begin, begin + rows, centered.data());
      multiply(Transpose::kNo, Transpose::kYes, rows, count, dimension, centered.data(),
               axes_.data(), 0, projected.data());
      for (Offset r = 0; r < rows; ++r) {
        use(begin + r, &projected[r * count], squared_norm(&centered[r * dimension], dimension));
      }
    }
  });
}

// Subspace iteration, started from some of the points. Any orthonormal axes give true bounds, so
// there is no need to converge.
void Sketcher::find_axes(const Points& sample, int count, Runtime& runtime) {
  constexpr int kIterations = 2, kShares = 4;
  const int dimension = sample.dimension();
  axes_.resize(Offset(count) * dimension);
  for (Offset a = 0; a < count; ++a) {
    const Offset row = a * 1031 % sample.size();
    load_centered(sample, row, row + 1, &axes_[a * dimension]);
  }
  orthonormalize_rows(count, dimension, axes_.data());
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    std::vector<std::vector<double>> shares(kShares, std::vector<double>(axes_.size()));
    runtime.for_tasks(kShares, [&](Offset share, int) {
      Buffer<double> centered(kBatch * dimension), projected(kBatch * count);
      for (Offset begin = share * kBatch; begin < sample.size(); begin += kShares * kBatch) {
        const int rows = int(std::min(kBatch, sample.size() - begin));
        load_centered(sample, begin, begin + rows, centered.data());
        multiply(Transpose::kNo, Transpose::kYes, rows, count, dimension, centered.data(),
                 axes_.data(), 0, projected.data());
        multiply(Transpose::kYes, Transpose::kNo, count, dimension, rows, projected.data(),
                 centered.data(), 1, shares[share].data());
        runtime.poll();
      }
    });
    std::fill(axes_.begin(), axes_.end(), 0.0);
    for (const auto& share : shares) {
      for (std::size_t e = 0; e < axes_.size(); ++e) axes_[e] += share[e];
    }
    orthonormalize_rows(count, dimension, axes_.data());
  }
}

// Narrow sketches are quick to multiply but leave more pairs to measure. This counts those pairs
// for a few probes, and keeps the width of least total cost.
void Sketcher::keep_useful_axes(const Points& points, const Points& sample, Index k,
                                double pairs_per_point, Random& random, Runtime& runtime) {
  const int count = axis_count(), steps = (count + 1) / kWidthStep;
  const std::vector<Index> probes = random.sample(sample.size(), 24);
  const NearestLists nearest = measure_reach(sample.subset(probes), points, k, runtime);
  std::vector<double> projected(Offset(sample.size()) * count), rests(sample.size() * steps);
  project(sample, runtime, [&](Offset i, const double* along, double whole) {
    std::copy_n(along, count, &projected[i * count]);
    for (int s = 0; s < steps; ++s) {
      rests[i * steps + s] = norm_of_rest(whole, along, (s + 1) * kWidthStep - 1);
    }
  });

  std::vector<double> survivors(steps);
  const double weight = double(points.size()) / sample.size() / double(probes.size());
  for (Index p = 0; p < std::ssize(probes); ++p) {
    const Offset a = probes[p];
    const double reach = nearest.reach(p) * unit_ * unit_;
    for (Offset b = 0; b < sample.size(); ++b) {
      double sum = 0;
      for (int s = 0, j = 0; s < steps && b != a; ++s) {
        for (; j < (s + 1) * kWidthStep - 1; ++j) {
          sum += std::pow(projected[a * count + j] - projected[b * count + j], 2);
        }
        if (sum + std::pow(rests[a * steps + s] - rests[b * steps + s], 2) > reach) break;
        survivors[s] += weight;
      }
    }
  }

  // In cycles for each point. Reaches start loose, so a few times the final survivors are measured.
  const double dimension = points.dimension();
  const double per_survivor = 2 * (100 + dimension * points.element_bytes() / 8);
  double least = pairs_per_point * width_ / 28 + k * per_survivor;
  int kept = 0;
  for (int s = 0; s < steps; ++s) {
    const int width = (s + 1) * kWidthStep;
    const double cost = pairs_per_point * width / 28 + dimension * width / 6 +
                        std::max<double>(survivors[s], k) * per_survivor;
    if (cost >= least) continue;
    least = cost;
    width_ = width;
    kept = width - 1;
  }
  axes_.resize(kept * center_.size());
}

SketchRows Sketcher::sketch(const Points& points, Runtime& runtime) const {
  SketchRows rows(points.size(), width_);
  if (axes_.empty()) {
    runtime.for_ranges(points.size(), points.grain(), [&](Offset begin, Offset end, int) {
      std::vector<double> x(width_);
      for (Offset i = begin; i < end; ++i) {
        load_centered(points, i, i + 1, x.data());
        rows.assign(i, x.data());
      }
    });
    return rows;
  }
  project(points, runtime, [&](Offset i, const double* along, double whole) {
    double x[kMaxWidth];
    *std::copy_n(along, width_ - 1, x) = norm_of_rest(whole, along, width_ - 1);
    rows.assign(i, x);
  });
  return rows;
}

}  // namespace graphreg
