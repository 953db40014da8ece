#include "linalg/scales.hpp"

#include <cmath>

#include "linalg/clusters.hpp"
#include "linalg/refine.hpp"

namespace graphreg {
namespace {

struct Thresholds {
  // Rounding x to single precision costs an energy of about 1e-15 of a cluster's volume, and a tie
  // must weigh clearly more than that to be seen.
  Thresholds(double unit, double volume)
      : faint(std::clamp(1e-12 * volume, 1e-8 * unit, 1e-5 * unit)),
        heavy(std::min(1e4 * faint, 1e-2 * unit)) {}

  double faint;  // a cluster tied by less is left to the next band
  double heavy;  // the next band merges across heavier edges
};

std::vector<Index> rows_to_hold(const CsrView& graph, const double* anchors, double lightest_edge,
                                double faint, Runtime& runtime) {
  const auto is_faint = [&](double anchor) { return anchor > 0 && anchor <= faint; };
  if (lightest_edge > faint && std::none_of(anchors, anchors + graph.n, is_faint)) return {};
  return floating_rows(graph, anchors, faint, runtime);
}

// A band below the first. Its weights and anchors are divided by `unit`.
struct Band {
  Buffer<Index> cluster_of;  // for each row of the whole system
  ClusterGraph system;
  double unit;
  std::unique_ptr<Corrector> corrector;
};

class ScaleSweep final : public Corrector {
 public:
  ScaleSweep(Setup& setup, const double* anchors, const std::vector<Index>& held, double heavy,
             Method method, Runtime& runtime);

  Correction correct(Residual& residual, const Goal& goal, int max_iterations, Block& x,
                     Runtime& runtime) override;

 private:
  std::vector<double> top_anchors_;
  std::unique_ptr<Corrector> top_;
  std::vector<std::unique_ptr<Band>> bands_;
};

ScaleSweep::ScaleSweep(Setup& setup, const double* anchors, const std::vector<Index>& held,
                       double heavy, Method method, Runtime& runtime)
    : top_anchors_(anchors, anchors + setup.graph().n) {
  for (const Index row : held) top_anchors_[row] = kHeld;
  top_ = setup.corrector(method, top_anchors_.data(), runtime);

  Clusters clusters(setup.graph(), anchors, heavy, runtime);
  ClusterGraph system(setup.graph(), anchors, clusters, runtime);
  for (bool more = true; more;) {
    Band& band = *bands_.emplace_back(new Band{std::move(clusters.of), std::move(system), 0, {}});
    const CsrView graph = band.system.csr.view();
    Buffer<double>& band_anchors = band.system.anchors;
    const WeightRange range(graph, runtime);
    band.unit =
        std::max(range.heaviest, *std::max_element(band_anchors.begin(), band_anchors.end()));
    const Thresholds thresholds(band.unit, range.volume);
    const std::vector<Index> rows =
        rows_to_hold(graph, band_anchors.data(), range.lightest, thresholds.faint, runtime);
    if ((more = !rows.empty())) {
      clusters = Clusters(graph, band_anchors.data(), thresholds.heavy, runtime);
      system = ClusterGraph(graph, band_anchors.data(), clusters, runtime);
      Buffer<Index> composed(band.cluster_of.size());
      runtime.for_each(composed.size(), [&](Offset i) {
        const Index cluster = band.cluster_of[i];
        composed[i] = cluster == Clusters::kGround ? cluster : clusters.of[cluster];
      });
      clusters.of = std::move(composed);
    }
    for (double& weight : band.system.csr.weights) weight /= band.unit;
    for (double& anchor : band_anchors) anchor /= band.unit;
    for (const Index row : rows) band_anchors[row] = kHeld;
    band.corrector = Setup(graph, 1, runtime).corrector(method, band_anchors.data(), runtime);
  }
}

// The residual summed over each cluster. Edges inside a cluster cancel, so they are never added.
Block imbalance(const Band& band, const Residual& whole, const Block& x, Runtime& runtime) {
  const CsrView& graph = whole.graph;
  Block sums(band.system.csr.view().n, x.width(), runtime);
  for (Index i = 0; i < graph.n; ++i) {
    const Index own = band.cluster_of[i];
    if (own == Clusters::kGround || band.system.anchors[own] == kHeld) continue;
    double* const sum = sums[own];
    const double anchor = whole.anchors[i] / band.unit;
    for (int c = 0; c < x.width(); ++c) sum[c] += whole.b[i][c] / band.unit - anchor * x[i][c];
    for (Offset e = graph.offsets[i]; e < graph.offsets[i + 1]; ++e) {
      const Index j = graph.columns[e];
      if (band.cluster_of[j] == own) continue;
      const double weight = graph.weights[e] / band.unit;
      for (int c = 0; c < x.width(); ++c) sum[c] += weight * (x[j][c] - x[i][c]);
    }
    if (i % 65536 == 0) runtime.poll();
  }
  return sums;
}

Correction ScaleSweep::correct(Residual& residual, const Goal& goal, int max_iterations, Block& x,
                               Runtime& runtime) {
  // The bands' own errors must be well below the changes by which the sweeps are judged.
  Goal inner = goal;
  inner.error /= 4;
  for (double& norm : inner.residual) norm /= 2;
  Residual top(residual.graph, top_anchors_.data(), residual.b, x, runtime);
  Outcome outcome = refine(*top_, top, inner, max_iterations, x, runtime);

  inner.residual.fill(std::numeric_limits<double>::infinity());
  for (int c = 0; c < x.width(); ++c) inner.scale[c] = std::max(goal.scale[c], top.largest_x[c]);
  Correction correction;
  for (const auto& band : bands_) {
    const Block b = imbalance(*band, residual, x, runtime);
    Block change(b.rows(), x.width(), runtime);
    Residual left(band->system.csr.view(), band->system.anchors.data(), b, change, runtime);
    const Outcome solved = refine(*band->corrector, left, inner, max_iterations, change, runtime);
    outcome = {outcome.converged && solved.converged,
               std::max(outcome.iterations, solved.iterations)};
    runtime.for_each(x.rows(), [&](Offset i) {
      if (band->cluster_of[i] == Clusters::kGround) return;
      for (int c = 0; c < x.width(); ++c) x[i][c] += change[band->cluster_of[i]][c];
    });
    for (int c = 0; c < x.width(); ++c) {
      correction.error[c] = std::max(correction.error[c], left.largest_x[c]);
      inner.scale[c] = std::max(inner.scale[c], left.largest_x[c]);
    }
  }
  correction.iterations = outcome.iterations;
  if (!outcome.converged) correction.error.fill(kUnknownError);
  return correction;
}

}  // namespace

std::unique_ptr<Corrector> corrector_for_all_scales(Setup& setup, const WeightRange& range,
                                                    const double* anchors, Method method,
                                                    Runtime& runtime) {
  const Thresholds thresholds(range.heaviest, range.volume);
  const std::vector<Index> held =
      rows_to_hold(setup.graph(), anchors, range.lightest, thresholds.faint, runtime);
  if (held.empty()) return setup.corrector(method, anchors, runtime);
  return std::make_unique<ScaleSweep>(setup, anchors, held, thresholds.heavy, method, runtime);
}

}  // namespace graphreg
