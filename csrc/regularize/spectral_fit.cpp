#include "regularize/spectral_fit.hpp"

#include "regularize/kernel_form.hpp"
#include "regularize/vertex_form.hpp"

namespace graphreg {
namespace {

// Beyond this, rounding in S itself defeats a preconditioner made of solves.
constexpr int kHighestSolvedPower = 6;

struct Plan {
  double step_cost, steps;
  std::function<Attempt(int max_iterations)> run;
};

struct Planner {
  const Fit& fit;
  const Operator& a;
  const Penalty& penalty;
  const SolveOptions& options;
  Runtime& runtime;

  double rows_per_label() const { return double(a.n()) / fit.k(); }
  Offset columns() const { return fit.targets.cols() + 2; }

  // S = A^m, preconditioned by m solves with A, anchored by the m-th roots of the anchors.
  std::optional<Plan> by_solves() const {
    const int m = penalty.power();
    if (m == 0 || m > kHighestSolvedPower) return std::nullopt;
    const auto run = [this, m](int max_iterations) {
      const Vector anchors = VertexForm::anchors_for(fit, a.n(), -fit.log_noise - penalty.log(1));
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
      }
      return attempt;
    };
    const double steps = m == 1 ? 0 : std::pow(5, m) * std::pow(rows_per_label(), 0.16 * m) / 2.5;
    return Plan{m * a.solve_cost(columns()) * (m == 2 ? 0.35 : 0.8), steps, run};
  }

  // The least noise on any label is given to every vertex, and so moves from the anchors into the
  // penalty. That becomes 1 / (1 / S + noise), which a polynomial can follow however steep S is.
  // The fit x is then the answer plus noise, and f = x - noise (the penalty) x.
  std::optional<Plan> by_polynomial() const {
    const double most = fit.counts.maxCoeff(), log_noise = fit.log_noise - std::log(most);
    const double excess = std::exp(std::min(log_noise + penalty.log(1), 600.0));
    const auto charge = [=, this](double x) {
      return (1 + excess) / (std::exp(-penalty.log_ratio(x, 1)) + excess);
    };
    const std::optional<Series> series = Series::fit(charge, 0, 1e-15);
    if (!series) return std::nullopt;
    const double share = excess / (1 + excess);  // the noise times the largest charge
    const auto run = [=, this](int max_iterations) {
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
    return Plan{(series->degree() + 10) * a.product_cost(columns()), std::min(steps, 1e9), run};
  }
};

}  // namespace

Attempt solve_spectral_fit(const Fit& fit, const std::shared_ptr<const Operator>& a,
                           const Smoothness& smoothness, const SolveOptions& options,
                           Runtime& runtime) {
  const Penalty penalty(smoothness, *a);
  const Planner planner{fit, *a, penalty, options, runtime};
  if (penalty.power() == 1) return planner.by_solves()->run(1);

  KernelForm kernel_form(a, options);
  const double budget = kernel_form.cost(fit, penalty, runtime);
  Attempt best;
  const auto succeeds = [&](Attempt made) {
    if (made.report.converged || made.report.error <= best.report.error) best = std::move(made);
    return best.report.converged;
  };
  // Planning would cost a tiny graph more than solving.
  const bool is_tiny = budget < 2e6 && options.method != Method::kCg;
  if (is_tiny && succeeds(kernel_form.solve_once(fit, penalty, runtime))) return best;

  std::vector<Plan> plans;
  for (auto& plan : {planner.by_solves(), planner.by_polynomial()}) {
    if (plan) plans.push_back(*plan);
  }
  std::ranges::sort(plans, {}, [](const Plan& plan) { return plan.step_cost * plan.steps; });
  const auto succeeds_within = [&](double allowed) {
    return std::ranges::any_of(plans, [&](const Plan& plan) {
      const double steps =
          std::min<double>(2 * allowed / plan.step_cost + 1, options.max_iterations);
      return plan.step_cost * plan.steps <= allowed && succeeds(plan.run(int(steps)));
    });
  };
  if (succeeds_within(budget) || budget == INFINITY) return best;
  if (!is_tiny && succeeds(kernel_form.solve_once(fit, penalty, runtime))) return best;
  // The two forms are hurt by different things, so one may do what the other could not.
  succeeds_within(10 * budget + 1e8);
  return best;
}

Report regularize_spectral(const LabelledComponent& component, double gamma,
                           const Smoothness& smoothness, bool mean_zero,
                           const SolveOptions& options, Runtime& runtime) {
  return fill_component(component, gamma, mean_zero, runtime, [&](const Fit& fit) {
    const auto a =
        std::make_shared<Operator>(component.laplacian(runtime), smoothness.normalized, runtime);
    return solve_spectral_fit(fit, a, smoothness, options, runtime);
  });
}

}  // namespace graphreg
