#pragma once

#include "regularize/kernel_form.hpp"
#include "regularize/vertex_plans.hpp"
#include "spectral/elimination.hpp"

namespace graphreg {

// A fit whose S is a function of the Laplacian, and the choice among the four forms that solve it.
//
// The kernel and vertex forms are the fast ones. They estimate their errors, and faint ties can
// hide an error from them. The subspace form copes with faint ties, and the wide form cannot err at
// all. So the more uneven the weights, the sooner these two are tried.
class SpectralFit {
 public:
  // The arguments must outlive this. `kernel_form` has the Laplacian and the options.
  SpectralFit(const LabelledComponent& component, const Fit& fit, const Smoothness& smoothness,
              KernelForm& kernel_form, Runtime& runtime);

  Attempt solve();
  // The same with the kernel form as the only fast one, so that it keeps its work for later fits.
  Attempt solve_and_keep();
  Attempt leave_one_out();

 private:
  // Each returns whether `best_` has converged. Budgets are rough nanoseconds.
  bool offer(std::optional<Attempt> made);
  bool offer_estimated(Attempt made);
  bool offer_if_it_fits(const std::function<std::optional<Attempt>()>& form);
  bool in_wide_numbers(double budget);
  bool in_subspace(double budget);
  bool by_fast_forms(const std::vector<VertexPlan>& plans, double kernel_cost);

  // Tries the careful forms around a fast one. On faint ties they go first, for a `worthwhile`
  // time.
  Attempt with_care(double worthwhile, const std::function<bool()>& fast);
  Attempt by_kernel_form();
  Attempt result();

  double quick_budget() const;
  bool is_beyond_doubles() const;

  const LabelledComponent& component_;
  const Fit& fit_;
  const Smoothness smoothness_;
  KernelForm& kernel_form_;
  const Operator& a_;
  const SolveOptions& options_;
  const Penalty penalty_;
  Runtime& runtime_;
  TimeLimit limit_;
  EliminationPlanner planner_;
  Attempt best_;
  std::exception_ptr lack_of_memory_;
  bool leaves_one_out_ = false;
  bool has_solved_bulk_ = false, has_eliminated_all_ = false, has_gone_wide_ = false;
};

// Tikhonov regularization with such an S, or interpolation if gamma is 0.
Report regularize_spectral(const LabelledComponent& component, double gamma,
                           const Smoothness& smoothness, bool mean_zero,
                           const SolveOptions& options, Runtime& runtime);

}  // namespace graphreg
