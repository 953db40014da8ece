#include "linalg/setup.hpp"

#include <Eigen/Core>

#include "linalg/cg_corrector.hpp"

namespace graphreg {

WeightRange::WeightRange(const CsrView& graph, Runtime& runtime)
    : lightest(std::numeric_limits<double>::infinity()), heaviest(0), volume(0) {
  const auto pieces = tally_rows(graph.n, graph.grain(), runtime, [&](Range rows, Tally& tally) {
    const Eigen::Map<const Eigen::ArrayXd> weights(
        graph.weights + graph.offsets[rows.begin],
        graph.offsets[rows.end] - graph.offsets[rows.begin]);
    const bool empty = weights.size() == 0;
    tally.first[0] = empty ? lightest : weights.minCoeff();
    tally.second[0] = empty ? 0 : weights.maxCoeff();
    tally.third[0] = weights.sum();
  });
  for (const Tally& piece : pieces) lightest = std::min(lightest, piece.first[0]);
  heaviest = largest(pieces, &Tally::second)[0];
  volume = total(pieces, &Tally::third)[0];
}

Setup::Setup(const CsrView& graph, double unit, Runtime& runtime, bool may_be_expander)
    : graph_(graph), unit_(unit), may_be_expander_(may_be_expander), fill_(graph, runtime) {}

Method Setup::choose(Method requested) const {
  if (requested != Method::kAuto) return requested;
  // In the operations of a factorisation, as measured.
  const double multilevel_cost = 60 * (double(graph_.entries()) + 10.0 * graph_.n) + 1e5;
  return fill_.with_best_order <= multilevel_cost ? Method::kCholesky : Method::kCg;
}

// The lock is not held while building: a waiting thread could not be interrupted.
template <class T, class Fits, class Build>
std::shared_ptr<const T> Setup::reuse(std::shared_ptr<const T>& slot, const Fits& fits,
                                      const Build& build) {
  std::unique_lock held(lock_);
  std::shared_ptr<const T> piece = slot;
  held.unlock();
  if (piece && fits(*piece)) return piece;
  piece = std::make_shared<T>(build());
  held.lock();
  return slot = piece;
}

void Setup::adjust_weights(Runtime& runtime) {
  last_factor_.reset();
  if (!hierarchy_) return;
  Level& finest = std::const_pointer_cast<Hierarchy>(hierarchy_)->levels[0];
  finest.fill(LevelGraph::borrow(graph_, unit_, runtime), runtime);
}

std::unique_ptr<Corrector> Setup::corrector(Method method, const double* anchors,
                                            Runtime& runtime) {
  runtime.report("setting up", 0);
  if (choose(method) == Method::kCg) {
    auto hierarchy = reuse(
        hierarchy_, [&](const Hierarchy& built) { return built.threads == runtime.threads(); },
        [&] { return Hierarchy(graph_, unit_, may_be_expander_, runtime); });
    return std::make_unique<CgCorrector>(MultilevelCg(std::move(hierarchy), anchors, runtime));
  }
  auto order = reuse(
      order_, [](const EliminationOrder&) { return true; },
      [&] { return elimination_order(graph_, fill_, runtime); });
  return std::make_unique<CholeskyCorrector>(reuse(
      last_factor_, [&](const Cholesky& built) { return built.has_anchors(anchors); },
      [&] { return Cholesky(graph_, anchors, order, runtime); }));
}

}  // namespace graphreg
