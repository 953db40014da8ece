#include "spectral/grounded_inverse.hpp"

#include <cfloat>

#include "graph/assemble.hpp"
#include "linalg/clusters.hpp"

namespace graphreg {
namespace {

// The bulk's ties are within this factor of the median degree. A hub of many such ties belongs.
constexpr double kBulkRange = 1e4;
// Smaller pieces are eliminated whole.
constexpr Index kLeastBulk = 500;
// What a plan may add to the graph. A tie is listed, assembled and given to the solver.
constexpr double kMostBytes = 1.8e9, kBytesOfShare = 12, kBytesOfTie = 100;

double heaviest_tie(const CsrView& graph, Index row) {
  return *std::max_element(graph.weights + graph.offsets[row],
                           graph.weights + graph.offsets[row + 1]);
}

}  // namespace

std::optional<GroundedInverse::Plan> GroundedInverse::plan(const Operator& a,
                                                           const std::vector<Index>& candidates,
                                                           Offset columns, Bulk bulk, double budget,
                                                           EliminationPlanner& planner,
                                                           Runtime& runtime) {
  const double entries = double(a.graph().entries()), solves = 2 * a.solve_cost(columns);
  if (bulk == Bulk::kSolved) budget -= solves;
  if (budget < entries * (bulk == Bulk::kSolved ? 1 : double(columns))) return std::nullopt;
  if (underflows(a, runtime)) return std::nullopt;
  const Vector degrees = row_sums(a.graph(), runtime), no_anchors = Vector::Zero(a.n());
  const double usual = median(degrees);
  const Clusters pieces(a.graph(), no_anchors.data(), usual / kBulkRange, runtime);
  std::vector<Index> sizes(pieces.count, 0);
  for (const Index piece : pieces.of) ++sizes[piece];
  const Index ground = std::ranges::max(
      candidates, {}, [&](Index i) { return std::pair(sizes[pieces.of[i]], degrees[i]); });

  std::vector<bool> is_kept(a.n());
  is_kept[ground] = true;
  if (bulk == Bulk::kSolved) {
    for (Index i = 0; i < a.n(); ++i) {
      if (sizes[pieces.of[i]] >= kLeastBulk && heaviest_tie(a.graph(), i) < kBulkRange * usual) {
        is_kept[i] = true;
      }
    }
  }
  auto made = planner.plan(is_kept, budget, runtime);
  if (!made) return std::nullopt;
  const double added = kBytesOfShare * made->shares + kBytesOfTie * made->new_ties;
  const double cost = made->operations + 2 * made->shares * double(columns) +
                      solves * 2 * made->new_ties / (entries + 5.0 * a.n());
  if (added > kMostBytes || cost > budget) return std::nullopt;
  const double old_ties = bulk == Bulk::kSolved ? entries / 2 : 0;
  return Plan{ground, std::move(*made), added + kBytesOfTie * old_ties};
}

GroundedInverse::GroundedInverse(const Operator& a, const Plan& plan, const SolveOptions& options,
                                 Runtime& runtime)
    : a_(a),
      ground_(plan.ground),
      kept_(plan.elimination.rows.begin() + plan.elimination.count, plan.elimination.rows.end()),
      elimination_(
          a.graph(), plan.elimination, [&](Index, Offset e) { return a.graph().weights[e]; },
          runtime) {
  auto [sources, targets, weights] = elimination_.take_ties();
  is_finite_ = std::ranges::all_of(weights, [](double weight) { return std::isfinite(weight); });
  if (!is_finite_ || kept_.size() == 1) return;
  // A tie that underflowed may be all that keeps the bulk connected.
  for (double& weight : weights) weight = std::max(weight, DBL_TRUE_MIN);
  const Index n = Index(kept_.size());
  bulk_graph_ =
      assemble_edges({n, Offset(weights.size()), sources.data(), targets.data(), weights.data()},
                     Merge::kSum, runtime);
  bulk_.emplace(std::make_shared<Laplacian>(bulk_graph_.view(), runtime), false, runtime);
  Vector anchors = Vector::Zero(n);
  anchors[plan.elimination.steps[ground_] - plan.elimination.count] = kHeld;
  bulk_inverse_.emplace(*bulk_, anchors, options, runtime);
}

void GroundedInverse::begin_solve(DenseOut x, double tol, Runtime& runtime) {
  x.array().colwise() *= a_.current_scales().array();
  runtime.for_tasks(x.cols(), [&](Offset c, int) { elimination_.forward(&x(0, c), runtime); });
  x.row(ground_).setZero();
  if (bulk_inverse_) {
    Dense kept = x(kept_, Eigen::all);
    if (!(is_finite_ = kept.allFinite())) return;
    bulk_inverse_->set_tol(tol);
    bulk_inverse_->solve(kept, std::exp(-bulk_->log_unit()), runtime);
    x(kept_, Eigen::all) = kept;
  }
  is_finite_ = x.allFinite();
}

void GroundedInverse::end_solve(DenseOut x, Runtime& runtime) const {
  runtime.for_tasks(x.cols(), [&](Offset c, int) { elimination_.backward(&x(0, c), runtime); });
  x.array().colwise() *= a_.root_masses().array();
}

}  // namespace graphreg
