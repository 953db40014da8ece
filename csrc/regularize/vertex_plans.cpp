#include "regularize/vertex_plans.hpp"

#include "regularize/signed_laplacian.hpp"
#include "regularize/vertex_form.hpp"

namespace graphreg {
namespace {

// Beyond this, rounding in S itself defeats a preconditioner made of solves.
constexpr int kHighestSolvedPower = 6;
// In nanoseconds. These keep an assembled power and its factor to about a gigabyte.
constexpr double kLongestSetUp = 1.5e9, kLongestFactor = 2e10;
// On the graphs that are cheap to factorise, the other plans take this many times their estimates.
constexpr double kSlowerWhereFlat = 5;

// Rough nanoseconds to assemble and order a power, and the least that factorising it can take.
std::pair<double, double> least_costs_of_factor(const CsrView& graph, int m, Runtime& runtime) {
  double walks = 0;
  for (Index i = 0; i < graph.n; ++i) {
    walks += std::pow(double(graph.offsets[i + 1] - graph.offsets[i]), m);
  }
  // The rows are numbered front by front, and m fronts are a separator, which fills in.
  const Index row = graph.n / 2;
  const double front = row - *std::min_element(graph.columns + graph.offsets[row],
                                               graph.columns + graph.offsets[row + 1]);
  const double if_like_a_tree = FillBound(graph, runtime).with_best_order;
  return {(m == 2 ? 30 : 4) * walks,
          0.1 * std::pow(m, 3) * std::min(std::pow(front, 3), if_like_a_tree)};
}

struct Planner {
  const Fit& fit;
  const Operator& a;
  const Penalty& penalty;
  const SolveOptions& options;
  Runtime& runtime;

  double rows_per_label() const { return double(a.n()) / fit.k(); }
  Offset columns() const { return fit.targets.cols() + 2; }

  // The solver's errors are relative to the largest voltage, which a faint row can make vast. With
  // the labels in other units they come out otherwise, and a shift shows the rows that never moved.
  double error_by_repeating(const VertexForm& form, const Dense& values) const {
    constexpr double kUnit = 0.7, kSafety = 3;
    Fit other = fit;
    const Vector shift = a.null_vector() * (fit.mean_zero ? 0 : 1 / a.null_vector().maxCoeff());
    other.targets = (kUnit * fit.targets).colwise() + Vector(shift(fit.rows));
    const Dense again =
        (form.solve(other, options.tol, 1, runtime).values.colwise() - shift) / kUnit;
    return std::max(kSafety * fit.by_rows(again - values, values),
                    fit.imbalance(a.null_vector(), values));
  }

  // S = A^m, preconditioned by m solves with A, anchored by the m-th roots of the anchors.
  std::optional<VertexPlan> by_solves() const {
    const int m = penalty.power();
    if (m == 0 || m > kHighestSolvedPower) return std::nullopt;
    const double log_strength = -fit.log_noise - penalty.log(1);
    // Anchors that have to be strengthened must still be far weaker than any tie.
    if (log_strength < VertexForm::kLogWeakest &&
        a.hangs_by(std::exp(0.75 * VertexForm::kLogWeakest / m), runtime)) {
      return std::nullopt;
    }
    const auto run = [*this, m, log_strength](int max_iterations) {
      const Vector anchors = VertexForm::anchors_for(fit, a.n(), log_strength);
      SolveOptions inner = options;
      // The error of one solve is amplified by those after it, of which half are undone by S.
      inner.tol = m == 1 ? options.tol / 4 : m == 2 ? 1e-3 : std::max(std::pow(1e-3, m - 1), 1e-11);
      Inverse inverse(a, anchors.array().pow(1.0 / m), inner, runtime);
      const auto precondition = [&](DenseIn r) {
        Dense z = inverse.apply(r, runtime);
        for (int k = 1; k < m; ++k) z = inverse.apply(z, runtime);
        return z;
      };
      const VertexForm form{[&](DenseIn x) { return a.power(m, x, runtime); },
                            precondition,
                            anchors,
                            a.null_vector(),
                            0,
                            m == 1,
                            a.has_uneven_weights()};
      Attempt attempt = form.solve(fit, options.tol, max_iterations, runtime);
      if (m == 1) {
        attempt.report.converged &= inverse.converged;
        attempt.report.used_cg = inverse.used_cg();
        attempt.report.iterations = inverse.most_iterations;
        if (attempt.report.converged && a.hangs_by(Operator::kFaint, runtime)) {
          inverse.set_tol(inner.tol / 10);
          attempt.report.error = error_by_repeating(form, attempt.values);
          attempt.report.converged = attempt.report.error <= Attempt::kAccepted * options.tol;
        }
      }
      return attempt;
    };
    const double steps = m == 1 ? 0 : std::pow(5, m) * std::pow(rows_per_label(), 0.16 * m) / 2.5;
    return VertexPlan{m * a.solve_cost(columns()) * (m == 2 ? 0.35 : 0.8), steps, run};
  }

  // S = A^2 or A^3, preconditioned by its own Cholesky factor. That pays on flat graphs, such as
  // maps and images, and is looked into only where that costs a fraction of the `rival`.
  std::optional<VertexPlan> by_factor(double rival) const {
    const int m = penalty.power();
    const double log_strength = -fit.log_noise - penalty.log(1);
    if (m < 2 || m > 3 || options.method == Method::kCg || log_strength < VertexForm::kLogWeakest) {
      return std::nullopt;
    }
    const auto [set_up, least] = least_costs_of_factor(a.graph(), m, runtime);
    if (set_up > kLongestSetUp || 2 * set_up + 5 * least > rival) return std::nullopt;
    // A tie's power must stand out from the rounding of the assembled matrix.
    if (a.hangs_by(std::pow(1e-14, 1.0 / m), runtime)) return std::nullopt;
    const Runtime::Unreported inner(runtime);
    const auto s = std::make_shared<SignedLaplacian>(
        a.n(), a.assembled_power(m, runtime).view(), std::identity(),
        [](Index, Index j) { return j; }, runtime);
    const CsrView edges = s->edges.view();
    const auto order = std::make_shared<EliminationOrder>(
        elimination_order(edges, FillBound(edges, runtime), runtime));
    const double cost =
        0.5 * count_operations(edges, *order, 2 * rival, runtime) + a.solve_cost(columns());
    if (cost > std::min(rival, kLongestFactor)) return std::nullopt;
    const auto run = [=, *this](int) {
      const Vector anchors = VertexForm::anchors_for(fit, a.n(), log_strength);
      const auto factor = s->factorise(anchors / s->unit, order, runtime);
      if (!factor) return Attempt();
      const VertexForm form{
          [&](DenseIn x) { return a.power(m, x, runtime); },
          [&](DenseIn r) -> Dense { return s->solve(*factor, r, runtime) / s->unit; },
          anchors,
          a.null_vector(),
          0,
          false,
          a.has_uneven_weights()};
      return form.solve_with_factor(fit, options.tol, runtime);
    };
    return VertexPlan{cost, 1, run};
  }

  // The least noise on any label is given to every vertex, and so moves from the anchors into the
  // penalty. That becomes 1 / (1 / S + noise), which a polynomial can follow however steep S is.
  // The fit x is then the answer plus noise, and f = x - noise (the penalty) x.
  std::optional<VertexPlan> by_polynomial() const {
    const double most = fit.counts.maxCoeff(), log_noise = fit.log_noise - std::log(most);
    const double excess = std::exp(std::min(log_noise + penalty.log(1), 600.0));
    const auto charge = [=, *this](double x) {
      return (1 + excess) / (std::exp(-penalty.log_ratio(x, 1)) + excess);
    };
    const std::optional<Series> series = Series::fit(charge, 0, 1e-15);
    if (!series) return std::nullopt;
    const double share = excess / (1 + excess);  // the noise times the largest charge
    const auto run = [=, *this](int max_iterations) {
      Vector anchors = Vector::Zero(a.n());
      anchors(fit.rows) =
          (share * (most / fit.counts.array() - 1)).inverse().unaryExpr([](double anchor) {
            return anchor > AnchoredSystem::kStiffestAnchor ? kHeld : anchor;
          });
      const Vector inverse_diagonal = (anchors.array() + charge(a.mean_eigenvalue())).inverse();
      const VertexForm form{[&](DenseIn x) { return a.apply(*series, x, x.leftCols(0), runtime); },
                            [&](DenseIn r) -> Dense { return inverse_diagonal.asDiagonal() * r; },
                            anchors,
                            a.null_vector(),
                            share * (1 + std::exp(std::min(log_noise, 600.0) + penalty.log(0))),
                            false,
                            a.has_uneven_weights()};
      Attempt attempt = form.solve(fit, options.tol, max_iterations, runtime);
      if (share > 0) attempt.values -= share * form.apply(attempt.values);
      if (fit.mean_zero) project_out(a.null_vector(), attempt.values, runtime);
      return attempt;
    };
    const double level = std::min(1.0, 2 / std::sqrt(rows_per_label())) * a.mean_eigenvalue() / 2;
    const double steps =
        fit.k() == a.n() ? 5
                         : 10 * std::sqrt(std::max(1 / charge(level), rows_per_label() * share));
    return VertexPlan{(series->degree() + 10) * a.product_cost(columns()), std::min(steps, 1e9),
                      run};
  }
};

}  // namespace

std::vector<VertexPlan> vertex_plans(const Fit& fit, const Operator& a, const Penalty& penalty,
                                     const SolveOptions& options, double rival, Runtime& runtime) {
  const Planner planner{fit, a, penalty, options, runtime};
  std::vector<VertexPlan> plans;
  if (auto plan = planner.by_solves()) plans.push_back(*plan);
  if (penalty.power() == 1) return plans;
  if (auto plan = planner.by_polynomial()) plans.push_back(*plan);
  std::ranges::sort(plans, {}, &VertexPlan::cost);
  if (!plans.empty()) rival = std::min(rival, kSlowerWhereFlat * plans[0].cost());
  if (auto plan = planner.by_factor(rival)) plans.insert(plans.begin(), *plan);
  return plans;
}

}  // namespace graphreg
