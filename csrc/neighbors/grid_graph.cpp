#include "neighbors/grid_graph.hpp"

#include "base/errors.hpp"
#include "base/machine.hpp"

namespace graphreg {
namespace {

constexpr Offset kGrain = 1 << 13;

// Calls visit(pixel, its coordinates) for all pixels in parallel, in pieces of kGrain.
template <class Visit>
void for_pixels(const std::array<Index, 3>& shape, Runtime& runtime, const Visit& visit) {
  runtime.for_ranges(Offset(shape[0]) * shape[1] * shape[2], kGrain,
                     [&](Offset begin, Offset end, int) {
                       std::array<Offset, 3> at = {begin / shape[2] / shape[1],
                                                   begin / shape[2] % shape[1], begin % shape[2]};
                       for (Index i = Index(begin); i < end; ++i) {
                         visit(i, at);
                         for (int axis = 2; axis >= 0 && ++at[axis] == shape[axis]; --axis)
                           at[axis] = 0;
                       }
                     });
}

Csr lattice_rows(const Points& pixels, const GridOptions& options, Runtime& runtime) {
  const auto& shape = options.shape;
  const Offset n = pixels.size();
  const std::array<Index, 3> strides = {shape[1] * shape[2], shape[2], 1};
  // First the squared difference, and then the weight, from each pixel to the next along an axis.
  std::array<Buffer<double>, 3> forward;
  double edge_count = 0;
  for (int axis = 0; axis < 3; ++axis) {
    if (shape[axis] > 1) forward[axis] = Buffer<double>(n);
    edge_count += double(n / shape[axis] * (shape[axis] - 1));
  }
  const auto for_edges = [&](const auto& visit) {
    for_pixels(shape, runtime, [&](Index i, const auto& at) {
      for (int axis = 0; axis < 3; ++axis) {
        if (at[axis] + 1 < shape[axis]) visit(i, axis, forward[axis][i]);
      }
    });
  };

  struct alignas(128) Sum {
    double value = 0;
  };
  std::vector<Sum> sums(n / kGrain + 1);
  for_edges([&](Index i, int axis, double& squared) {
    squared = pixels.squared_distance(i, pixels, i + strides[axis]);
    sums[i / kGrain].value += squared;
  });
  double mean = 0;
  for (const Sum& sum : sums) mean += sum.value / std::max(edge_count, 1.0);
  const Weighting weighting{Kernel::kGaussian,
                            options.bandwidth.value_or(pixels.to_distance(mean) / 2)};
  for_edges([&](Index, int axis, double& value) {
    const double weight = std::max(weighting(pixels.to_distance(value), 0), options.min_weight);
    value = weight / (options.spacing[axis] * options.spacing[axis]);
  });

  const auto for_neighbors = [&](Index i, const auto& at, const auto& visit) {
    for (int axis = 0; axis < 3; ++axis) {
      const Index j = i - strides[axis];
      if (at[axis] > 0 && forward[axis][j] > 0) visit(j, forward[axis][j]);
    }
    for (int axis = 2; axis >= 0; --axis) {
      if (at[axis] + 1 < shape[axis] && forward[axis][i] > 0)
        visit(i + strides[axis], forward[axis][i]);
    }
  };
  Buffer<Index> degrees(n);
  for_pixels(shape, runtime, [&](Index i, const auto& at) {
    degrees[i] = 0;
    for_neighbors(i, at, [&](Index, double) { ++degrees[i]; });
  });
  Csr rows = Csr::with_row_lengths(Index(n), [&](Index i) { return degrees[i]; }, runtime);
  for_pixels(shape, runtime, [&](Index i, const auto& at) {
    Offset out = rows.offsets[i];
    for_neighbors(i, at, [&](Index j, double weight) {
      rows.columns[out] = j;
      rows.weights[out++] = weight;
    });
  });
  return rows;
}

}  // namespace

Graph grid_graph(const Points& pixels, const GridOptions& options, Runtime& runtime) {
  const auto& shape = options.shape;
  if (Offset(shape[0]) * shape[1] * shape[2] != pixels.size()) {
    throw std::invalid_argument("the shape does not match the number of pixels");
  }
  const double axes =
      double(std::count_if(shape.begin(), shape.end(), [](Index size) { return size > 1; }));
  require_memory((28 + 48 * axes) * pixels.size(),
                 message("A graph of ", pixels.size(), " pixels"));
  return Graph(lattice_rows(pixels, options, runtime).view(), runtime);
}

}  // namespace graphreg
