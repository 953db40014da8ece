#include "regularize/spectral_fit.hpp"

#include "base/errors.hpp"
#include "regularize/subspace_form.hpp"
#include "regularize/wide_form.hpp"

namespace graphreg {
namespace {

// On faint ties a careful form may take this many times a fast one's nanoseconds, and so many more.
constexpr double kCare = 20, kSpare = 1e9;

}  // namespace

SpectralFit::SpectralFit(const LabelledComponent& component, const Fit& fit,
                         const Smoothness& smoothness, KernelForm& kernel_form, Runtime& runtime)
    : component_(component),
      fit_(fit),
      smoothness_(smoothness),
      kernel_form_(kernel_form),
      a_(kernel_form.laplacian()),
      options_(kernel_form.options()),
      penalty_(smoothness, a_),
      runtime_(runtime),
      limit_(a_, options_),
      planner_(component.graph()) {}

// What the wide form may take as the first choice. With even weights it must be the faster too.
double SpectralFit::quick_budget() const {
  if (a_.has_uneven_weights()) return penalty_.power() > 0 ? 2e7 : 1e6;
  if (options_.method == Method::kCg) return a_.n() <= 8 ? 2e5 : 0;
  return penalty_.power() > 0 ? 1e5 : 0;
}

// Whether the Operator has lost digits of a tie that matters. IterLap's weights were rounded first.
bool SpectralFit::is_beyond_doubles() const {
  if (penalty_.power() == 0 && !smoothness_.normalized) return false;
  return a_.underflows(runtime_) || (fit_.is_iterated() && a_.hangs_by(1e-305, runtime_));
}

bool SpectralFit::offer(std::optional<Attempt> made) {
  if (made && (made->report.converged || made->report.error <= best_.report.error)) {
    best_ = std::move(*made);
  }
  return best_.report.converged;
}

bool SpectralFit::offer_estimated(Attempt made) {
  if (a_.has_uneven_weights()) made.withdraw_allowance(fit_, options_.tol);
  return offer(std::move(made));
}

// Another form may need less memory, so a lack of it is raised only once all have failed.
bool SpectralFit::offer_if_it_fits(const std::function<std::optional<Attempt>()>& form) {
  try {
    return offer(form());
  } catch (const TooLarge&) {
    lack_of_memory_ = std::current_exception();
    return false;
  }
}

bool SpectralFit::in_wide_numbers(double budget) {
  const auto form = leaves_one_out_ ? leave_one_out_in_wide_numbers : solve_in_wide_numbers;
  return !has_gone_wide_ && offer_if_it_fits([&] {
    auto made = form(component_, fit_, smoothness_, budget, planner_, runtime_);
    has_gone_wide_ = made.has_value();
    return made;
  });
}

bool SpectralFit::in_subspace(double budget) {
  using enum GroundedInverse::Bulk;
  const auto form = leaves_one_out_ ? leave_one_out_in_subspace : solve_in_subspace;
  const auto tries = [&](GroundedInverse::Bulk bulk, double allowed) {
    bool& has_tried = bulk == kSolved ? has_solved_bulk_ : has_eliminated_all_;
    return !has_tried && !has_eliminated_all_ && offer_if_it_fits([&] {
      auto made = form(fit_, a_, penalty_, options_, bulk, allowed, planner_, runtime_);
      has_tried = made.has_value();
      return made;
    });
  };
  const double fits = leaves_one_out_ ? fit_.k() : 1;
  const double by_solves = fits * 4 * a_.solve_cost(2 * penalty_.power() * Offset(fit_.k())) + 1e8;
  return (options_.method != Method::kCg && tries(kEliminated, std::min(budget, by_solves))) ||
         tries(kSolved, budget) || tries(kEliminated, budget);
}

// The kernel form costs more with each label, and the vertex form more with each power. So the
// vertex form gets the time that the kernel form would take, if that is likely to be enough.
bool SpectralFit::by_fast_forms(const std::vector<VertexPlan>& plans, double kernel_cost) {
  const double most = options_.max_iterations;
  std::vector<int> steps_had(plans.size(), 0);
  const auto by_vertices = [&](double allowed) {
    for (std::size_t i = 0; i < plans.size(); ++i) {
      const VertexPlan& plan = plans[i];
      const int steps = int(std::min(2 * allowed / plan.step_cost + 1, most));
      if (plan.cost() > allowed || steps == std::exchange(steps_had[i], steps)) continue;
      if (!limit_.allows(plan.cost())) continue;
      // A first power's error is measured row by row already.
      if (penalty_.power() == 1 ? offer(plan.run(steps)) : offer_estimated(plan.run(steps)))
        return true;
    }
    return false;
  };
  if (by_vertices(kernel_cost)) return true;
  if (kernel_cost == INFINITY) return false;
  // The two forms are hurt by different things, so one may do what the other could not.
  return offer_estimated(kernel_form_.solve_once(fit_, penalty_, limit_, runtime_)) ||
         by_vertices(10 * kernel_cost + 1e8);
}

Attempt SpectralFit::with_care(double worthwhile, const std::function<bool()>& fast) {
  const double last_resort = patience(options_);
  if (is_beyond_doubles()) {
    in_wide_numbers(last_resort);
    return result();
  }
  // The heat kernel is bounded, so faint ties do it no harm.
  if (penalty_.power() > 0 && a_.hangs_by(Operator::kFaint, runtime_)) {
    const double budget = std::min(worthwhile, limit_.value());
    if (in_subspace(budget)) return result();
    // Where elimination fails in doubles, the fast forms' estimates are least to be trusted.
    const bool has_failed = has_eliminated_all_ || GroundedInverse::underflows(a_, runtime_);
    if (has_failed && in_wide_numbers(std::min(budget, last_resort))) return result();
  }
  if (!fast() && !in_subspace(last_resort)) in_wide_numbers(last_resort);
  return result();
}

Attempt SpectralFit::result() {
  limit_.explain(best_.report);
  if (!best_.report.converged && lack_of_memory_) std::rethrow_exception(lack_of_memory_);
  return std::move(best_);
}

Attempt SpectralFit::by_kernel_form() {
  return with_care(kCare * kernel_form_.cost(fit_, penalty_, runtime_) + kSpare, [&] {
    return leaves_one_out_ ? offer(kernel_form_.leave_one_out(fit_, penalty_, limit_, runtime_))
                           : offer_estimated(kernel_form_.solve(fit_, penalty_, limit_, runtime_));
  });
}

Attempt SpectralFit::solve() {
  if (in_wide_numbers(quick_budget())) return result();
  const double kernel_cost =
      penalty_.power() == 1 ? INFINITY : kernel_form_.cost(fit_, penalty_, runtime_);
  // Planning would cost a small graph more than solving.
  if (kernel_cost < 2e6 && options_.method != Method::kCg) return by_kernel_form();
  const std::vector<VertexPlan> plans =
      vertex_plans(fit_, a_, penalty_, options_, kernel_cost, runtime_);
  const double usual = std::min(kernel_cost, plans.empty() ? patience(options_) : plans[0].cost());
  // A first power's error is measured row by row, so it has less need of the careful forms.
  const double spare = penalty_.power() == 1 ? kSpare / 50 : kSpare;
  return with_care(kCare * usual + spare, [&] { return by_fast_forms(plans, kernel_cost); });
}

Attempt SpectralFit::solve_and_keep() {
  return in_wide_numbers(quick_budget()) ? result() : by_kernel_form();
}

Attempt SpectralFit::leave_one_out() {
  leaves_one_out_ = true;
  return solve_and_keep();
}

Report regularize_spectral(const LabelledComponent& component, double gamma,
                           const Smoothness& smoothness, bool mean_zero,
                           const SolveOptions& options, Runtime& runtime) {
  return fill_component(component, gamma, mean_zero, runtime, [&](const Fit& fit) {
    KernelForm form(Operator::in_safe_units(component.laplacian(runtime), component.graph(),
                                            smoothness.normalized, runtime),
                    options);
    return SpectralFit(component, fit, smoothness, form, runtime).solve();
  });
}

}  // namespace graphreg
