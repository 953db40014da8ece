#include "spectral/filters.hpp"

#include "bindings/conversions.hpp"

namespace graphreg::bindings {
namespace {

template <class Work>
py::array mapped(const GraphSolver& solver, const Array<float>& signals, const Execution& execution,
                 const Work& work) {
  if (signals.ndim() != 2 || signals.shape(1) != solver.graph().n_vertices()) {
    throw std::invalid_argument("signals must have a column for each vertex");
  }
  const Signals x{signals.data(), signals.shape(0)};
  return to_numpy(run_released(execution, [&](Runtime& runtime) { return work(x, runtime); }),
                  {signals.shape(0), signals.shape(1)});
}

}  // namespace

void bind_filters(py::module_& module) {
  module.def("resolve", [](GraphSolver& solver, const Array<float>& signals, double shift,
                           const SolveOptions& options, const Execution& execution) {
    if (!(shift > 0)) throw std::invalid_argument("shift must be positive");
    return mapped(solver, signals, execution, [&](Signals x, Runtime& runtime) {
      return resolve(solver, x, shift, options, runtime);
    });
  });
  module.def("filter", [](GraphSolver& solver, const Array<float>& signals,
                          const Array<double>& coefficients, const Execution& execution) {
    require(coefficients.size() > 0, "a series needs a coefficient");
    const Series series{0, {coefficients.data(), coefficients.data() + coefficients.size()}};
    return mapped(solver, signals, execution,
                  [&](Signals x, Runtime& runtime) { return filter(solver, x, series, runtime); });
  });
}

}  // namespace graphreg::bindings
