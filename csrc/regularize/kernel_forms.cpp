#include "regularize/kernel_forms.hpp"

#include "regularize/first_power.hpp"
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

bool KernelForms::is_for_plain_solver(const LabelledComponent& component,
                                      const Smoothness& smoothness, Runtime& runtime) {
  return smoothness.power == 1 && !smoothness.normalized && component.labels.size() > 1 &&
         component.n > 1 &&
         form_of(component, false, runtime).laplacian().hangs_by(Operator::kFaint, runtime);
}

Report KernelForms::solve(const LabelledComponent& component, double gamma,
                          const Smoothness& smoothness, bool mean_zero, Runtime& runtime) {
  if (is_for_plain_solver(component, smoothness, runtime)) {
    return regularize_first_power(component, gamma, mean_zero, options_, runtime);
  }
  return fill_component(component, gamma, mean_zero, runtime, [&](const Fit& fit) {
    KernelForm& form = form_of(component, smoothness.normalized, runtime);
    return SpectralFit(component, fit, smoothness, form, runtime).solve_and_keep();
  });
}

Report KernelForms::leave_one_out(const LabelledComponent& component, double gamma,
                                  const Smoothness& smoothness, bool mean_zero, Runtime& runtime) {
  if (is_for_plain_solver(component, smoothness, runtime)) {
    return leave_one_out_by_first_power(component, gamma, mean_zero, options_, runtime);
  }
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
