#pragma once

#include "regularize/kernel_form.hpp"

namespace graphreg {

// The KernelForm of each labelled component of one graph, kept from call to call. Components may be
// served side by side, but calls must take turns.
class KernelForms {
 public:
  explicit KernelForms(const SolveOptions& options) : options_(options) {}

  Report solve(const LabelledComponent& component, double gamma, const Smoothness& smoothness,
               bool mean_zero, Runtime& runtime);
  // Writes each label's residual at its vertex, and nothing elsewhere.
  Report leave_one_out(const LabelledComponent& component, double gamma,
                       const Smoothness& smoothness, bool mean_zero, Runtime& runtime);

 private:
  // With S = L on faint ties, the plain solver is faster and surer than any kernel.
  bool is_for_plain_solver(const LabelledComponent& component, const Smoothness& smoothness,
                           Runtime& runtime);
  KernelForm& form_of(const LabelledComponent& component, bool normalized, Runtime& runtime);

  SolveOptions options_;
  std::mutex lock_;
  std::map<std::pair<Index, bool>, std::unique_ptr<KernelForm>> forms_;
};

}  // namespace graphreg
