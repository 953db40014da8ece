#include "regularize/spectral_fit.hpp"

#include "regularize/subspace_form.hpp"
#include "regularize/wide_form.hpp"

namespace graphreg {

SpectralFit::SpectralFit(const LabelledComponent& component, const Fit& fit,
                         const Smoothness& smoothness, KernelForm& kernel_form, Runtime& runtime)
    : component_(component),
      fit_(fit),
      smoothness_(smoothness),
      kernel_form_(kernel_form),
      a_(kernel_form.laplacian()),
      options_(kernel_form.options()),
      penalty_(smoothness, a_),
      runtime_(runtime) {}

// What the wide form may take as the first choice. With even weights it must be the faster too.
double SpectralFit::quick_budget() const {
  if (a_.has_uneven_weights()) return penalty_.power() > 0 ? 2e7 : 1e6;
  if (options_.method == Method::kCg) return a_.n() <= 8 ? 2e5 : 0;
  return penalty_.power() > 0 ? 1e5 : 0;
}

// What a form may take as the last resort: 20 seconds, unless the caller has set max_iter.
double SpectralFit::patience() const { return 1e6 * options_.max_iterations; }

bool SpectralFit::offer(std::optional<Attempt> made) {
  if (made && (made->report.converged || made->report.error <= best_.report.error)) {
    best_ = std::move(*made);
  }
  return best_.report.converged;
}

// The fast forms allow an error in proportion to the largest value. On uneven weights that may be
// an outlier's, and no excuse for the other rows.
bool SpectralFit::offer_estimated(Attempt made) {
  if (a_.has_uneven_weights() && made.report.error > 0) {
    made.report.error *= fit_.allowance(made.values);
    made.report.converged &= made.report.error <= Attempt::kAccepted * options_.tol;
  }
  return offer(std::move(made));
}

bool SpectralFit::in_wide_numbers(double budget) {
  return offer(solve_in_wide_numbers(component_, fit_, smoothness_, budget, runtime_));
}

bool SpectralFit::in_subspace(double budget) {
  using enum GroundedInverse::Bulk;
  const auto tries = [&](GroundedInverse::Bulk bulk, double allowed) {
    bool& has_tried = bulk == kSolved ? has_solved_bulk_ : has_eliminated_all_;
    if (has_tried || has_eliminated_all_) return false;
    auto made = solve_in_subspace(fit_, a_, penalty_, options_, bulk, allowed, runtime_);
    has_tried = made.has_value();
    return offer(std::move(made));
  };
  const double by_solves = 4 * a_.solve_cost(2 * penalty_.power() * Offset(fit_.k())) + 1e8;
  return (options_.method != Method::kCg && tries(kEliminated, std::min(budget, by_solves))) ||
         tries(kSolved, budget) || tries(kEliminated, budget);
}

// The kernel form costs more with each label, and the vertex form more with each power. So the
// vertex form gets the time that the kernel form would take, if that is likely to be enough.
bool SpectralFit::by_fast_forms(const std::vector<VertexPlan>& plans, double kernel_cost) {
  const auto by_vertices = [&](double allowed) {
    return std::ranges::any_of(plans, [&](const VertexPlan& plan) {
      const double steps =
          std::min<double>(2 * allowed / plan.step_cost + 1, options_.max_iterations);
      return plan.cost() <= allowed && offer_estimated(plan.run(int(steps)));
    });
  };
  const double limit = kernel_form_.time_limit();
  if (kernel_cost > limit) return by_vertices(limit);
  if (by_vertices(kernel_cost)) return true;
  // The two forms are hurt by different things, so one may do what the other could not.
  return offer_estimated(kernel_form_.solve_once(fit_, penalty_, runtime_)) ||
         by_vertices(std::min(10 * kernel_cost + 1e8, limit));
}

Attempt SpectralFit::with_care(double usual, const std::function<bool()>& fast) {
  if ((penalty_.power() > 0 || smoothness_.normalized) &&
      a_.hangs_by(Operator::kUnderflowing, runtime_)) {
    in_wide_numbers(patience());
    return std::move(best_);
  }
  // The heat kernel is bounded, so faint ties do it no harm.
  const bool is_faint = penalty_.power() > 0 && a_.hangs_by(Operator::kFaint, runtime_);
  if (is_faint && in_subspace(std::min(20 * usual + 1e9, kernel_form_.time_limit())))
    return std::move(best_);
  // The fast forms cannot do in a double what elimination could not.
  if (!has_eliminated_all_ && fast()) return std::move(best_);
  if (!in_subspace(patience())) in_wide_numbers(patience());
  return std::move(best_);
}

Attempt SpectralFit::by_kernel_form() {
  return with_care(kernel_form_.cost(fit_, penalty_, runtime_),
                   [&] { return offer_estimated(kernel_form_.solve(fit_, penalty_, runtime_)); });
}

Attempt SpectralFit::solve() {
  if (in_wide_numbers(quick_budget())) return std::move(best_);
  const double kernel_cost =
      penalty_.power() == 1 ? INFINITY : kernel_form_.cost(fit_, penalty_, runtime_);
  // Planning would cost a small graph more than solving.
  if (kernel_cost < 2e6 && options_.method != Method::kCg) return by_kernel_form();
  const std::vector<VertexPlan> plans = vertex_plans(fit_, a_, penalty_, options_, runtime_);
  const double usual = std::min(kernel_cost, plans.empty() ? patience() : plans[0].cost());
  return with_care(usual, [&] { return by_fast_forms(plans, kernel_cost); });
}

Attempt SpectralFit::solve_and_keep() {
  return in_wide_numbers(quick_budget()) ? std::move(best_) : by_kernel_form();
}

Attempt SpectralFit::leave_one_out() {
  const auto is_done_widely = [&](double budget) {
    return offer(leave_one_out_in_wide_numbers(component_, fit_, smoothness_, budget, runtime_));
  };
  if (!is_done_widely(quick_budget()) &&
      !offer(kernel_form_.leave_one_out(fit_, penalty_, runtime_))) {
    is_done_widely(patience());
  }
  return std::move(best_);
}

Report regularize_spectral(const LabelledComponent& component, double gamma,
                           const Smoothness& smoothness, bool mean_zero,
                           const SolveOptions& options, Runtime& runtime) {
  return fill_component(component, gamma, mean_zero, runtime, [&](const Fit& fit) {
    KernelForm form(
        std::make_shared<Operator>(component.laplacian(runtime), smoothness.normalized, runtime),
        options);
    return SpectralFit(component, fit, smoothness, form, runtime).solve();
  });
}

}  // namespace graphreg
