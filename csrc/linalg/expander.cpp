#include "linalg/expander.hpp"

#include "base/random.hpp"
#include "linalg/block.hpp"

namespace graphreg {
namespace {

// Should the test miss a cluster, its ties are still heavy enough to show in a residual.
constexpr double kEvenWeights = 1e-2;
// Coarsening fewer entries than this costs no more than the test.
constexpr Offset kWorthTesting = 30'000;
constexpr int kDeepest = 16;

// Each mode starts with a standard normal share in each of two random columns, so the squares of
// one that stays add up to more than this in 19 cases of 20.
constexpr int kColumns = 2;
constexpr double kNoModeLeft = 0.1;
// What two sweeps may leave of the squares.
constexpr double kSlowestDecay = 0.25;

// The steps from row i to row 0, up to kDeepest.
int depth_of(const CsrView& graph, Index i) {
  int depth = 0;
  for (; i > 0 && depth < kDeepest; ++depth) {
    i = *std::min_element(graph.columns + graph.offsets[i], graph.columns + graph.offsets[i + 1]);
  }
  return depth;
}

// The sum of the squared differences from the columns' means.
double variation_of(const Level& level, const float* z, Runtime& runtime) {
  const auto pieces = tally_rows(level.n, 1 << 15, runtime, [&](Range rows, Tally& tally) {
    double sums[kColumns] = {}, squares[kColumns] = {};
    for (Offset i = rows.begin; i < rows.end; ++i) {
      for (int c = 0; c < kColumns; ++c) {
        const double value = z[i * kColumns + c];
        sums[c] += value, squares[c] += value * value;
      }
    }
    std::ranges::copy(sums, tally.first), std::ranges::copy(squares, tally.second);
  });
  const PerColumn sums = total(pieces, &Tally::first), squares = total(pieces, &Tally::second);
  double variation = 0;
  for (int c = 0; c < kColumns; ++c) variation += squares[c] - sums[c] * sums[c] / level.n;
  return variation;
}

}  // namespace

// A search of an expander meets nearly all rows in its last few fronts. Clouds of points widen
// slowly, and most social graphs end in long tails.
bool may_be_expander(const CsrView& graph, double lightest, double heaviest) {
  if (graph.entries() < kWorthTesting || lightest < kEvenWeights * heaviest) return false;
  const int depth = depth_of(graph, graph.n - 1);
  return depth < kDeepest && depth - depth_of(graph, graph.n / 8) <= 3;
}

bool sweeps_suffice(const Level& level, Runtime& runtime) {
  const CycleKernels& kernels = GRAPHREG_DISPATCH(cycle_kernels_of_width)(kColumns);
  const Offset stride = Offset(level.stride) * kColumns;
  Buffer<float> workspace(3 * stride, 0, runtime), inverse_diagonal(level.size, 0, runtime);
  CgVectors vectors{};
  vectors.az = &workspace[0], vectors.z = &workspace[stride], vectors.r = &workspace[2 * stride];
  const LevelView view{level.size,
                       level.stride,
                       level.slices.data(),
                       level.steps.data(),
                       vectors.r,
                       inverse_diagonal.data(),
                       nullptr};
  runtime.for_ranges(level.n, 1 << 15, [&](Offset begin, Offset end, int) {
    Random random(begin);
    for (Offset i = begin; i < end; ++i) {
      inverse_diagonal[i] = 1 / level.relaxed_degree(Index(i));
      for (int c = 0; c < kColumns; ++c) vectors.z[i * kColumns + c] = float(random.centred());
    }
  });
  for (double left = double(kColumns) * level.n; left > kNoModeLeft;) {
    level.parts.run(runtime, [&](Range rows, Offset) { kernels.share(view, rows, vectors); });
    level.smooth(kernels, view, vectors, runtime);
    const double before = std::exchange(left, variation_of(level, vectors.z, runtime));
    if (left > kSlowestDecay * before) return false;
  }
  return true;
}

}  // namespace graphreg
