#include "regularize/kernel_forms.hpp"

#include "regularize/spectral_fit.hpp"

namespace graphreg {

KernelForm& KernelForms::form_of(const LabelledComponent& component, bool normalized,
                                 Runtime& runtime) {
  std::unique_lock held(lock_);
  std::unique_ptr<KernelForm>& form = forms_[{component.vertex(0), normalized}];
  held.unlock();
  if (!form) {
    form = std::make_unique<KernelForm>(
        Operator::in_safe_units(component.laplacian(runtime), component.graph(), normalized,
                                runtime),
        options_);
  }
  return *form;
}

Report KernelForms::solve(const LabelledComponent& component, double gamma,
                          const Smoothness& smoothness, bool mean_zero, Runtime& runtime) {
  return fill_component(component, gamma, mean_zero, runtime, [&](const Fit& fit) {
    KernelForm& form = form_of(component, smoothness.normalized, runtime);
    return SpectralFit(component, fit, smoothness, form, runtime).solve_and_keep();
  });
}

Report KernelForms::leave_one_out(const LabelledComponent& component, double gamma,
                                  const Smoothness& smoothness, bool mean_zero, Runtime& runtime) {
  const Centring centring(component);
  const Fit fit(component, centring, gamma, mean_zero);
  // A label that is alone in its component leaves nothing to predict it from.
  Attempt attempt{Dense::Constant(fit.k(), component.columns, fit.k() == 1 ? NAN : 0), {}};
  if (fit.k() > 1 && !centring.is_constant()) {
    KernelForm& form = form_of(component, smoothness.normalized, runtime);
    attempt = SpectralFit(component, fit, smoothness, form, runtime).leave_one_out();
  }
  for (Index j = 0; j < fit.k(); ++j) {
    for (int c = 0; c < component.columns; ++c) {
      component.output(fit.rows[j])[c] =
          attempt.values.size() ? attempt.values(j, c) * centring.spread(c) : NAN;
    }
  }
  return attempt.report;
}

}  // namespace graphreg
