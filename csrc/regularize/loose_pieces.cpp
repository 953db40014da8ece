#include "regularize/loose_pieces.hpp"

#include "linalg/clusters.hpp"
#include "spectral/blocks.hpp"

namespace graphreg {
namespace {

constexpr double kManyTimes = 30;
// Among equal weights, a row may follow the one edge that leaves its piece.
constexpr int kTriesOnTies = 5;

// Whether each row is in a loose piece. A piece of low conductance has merged within itself before
// any of its parts follows an edge out of it, so one of the levels of this recursion has it whole.
std::vector<bool> loose_rows(const CsrView& graph, const double* anchors, const Vector& volumes,
                             double least_conductance, int seed, Runtime& runtime) {
  std::vector<bool> result(graph.n);
  const Clusters pieces = Clusters::by_heaviest_edges(graph, anchors, seed, runtime);
  if (pieces.count == 0) return result;
  const ClusterGraph between(graph, anchors, pieces, runtime);
  Vector sizes = Vector::Zero(pieces.count);
  for (Index i = 0; i < graph.n; ++i) {
    if (pieces.of[i] != Clusters::kGround) sizes[pieces.of[i]] += volumes[i];
  }
  const Vector cuts = row_sums(between.csr.view(), runtime);
  const std::vector<bool> in_larger = loose_rows(between.csr.view(), between.anchors.data(), sizes,
                                                 least_conductance, seed, runtime);
  for (Index i = 0; i < graph.n; ++i) {
    const Index piece = pieces.of[i];
    if (piece == Clusters::kGround) continue;
    const double conductance = (cuts[piece] + between.anchors[piece]) / sizes[piece];
    result[i] = in_larger[piece] || conductance < least_conductance;
  }
  return result;
}

}  // namespace

Report mark_loose_pieces(const LabelledComponent& component, Runtime& runtime) {
  std::vector<bool> is_loose(component.n);
  // A loose piece has two rows at least.
  if (component.n > 2) {
    const auto laplacian = component.laplacian(runtime);
    const CsrView& graph = laplacian->graph();
    const Vector degrees = row_sums(graph, runtime);
    Vector anchors = Vector::Zero(graph.n);
    for (const auto& label : component.labels) anchors[label.row] = kHeld;
    // Kac's formula: its inverse is the mean time from one label to the next.
    const double share = (anchors.array() > 0).select(degrees, 0).sum() / degrees.sum();
    const WeightRange& range = laplacian->range();
    const bool may_have_any = range.lightest < share / kManyTimes * range.volume;
    const int tries = range.heaviest < 10 * range.lightest ? kTriesOnTies : 1;
    for (int seed = 0; may_have_any && seed < tries; ++seed) {
      const auto found =
          loose_rows(graph, anchors.data(), degrees, share / kManyTimes, seed, runtime);
      for (Index i = 0; i < graph.n; ++i) is_loose[i] = is_loose[i] || found[i];
    }
    if (std::ranges::count(is_loose, true) > 0) {
      const Csr rest = reweighted(graph, runtime, [&](Index i, Offset e) {
        return double(!is_loose[i] && !is_loose[graph.columns[e]]);
      });
      const Clusters cut_off(rest.view(), anchors.data(), 0, runtime);
      for (Index i = 0; i < graph.n; ++i) is_loose[i] = cut_off.of[i] != Clusters::kGround;
    }
  }
  for (Index i = 0; i < component.n; ++i) {
    std::fill_n(component.output(i), component.columns, is_loose[i]);
  }
  return {};
}

}  // namespace graphreg
