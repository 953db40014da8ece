#include "bindings/conversions.hpp"
#include "spectral/eigenpairs.hpp"

namespace graphreg::bindings {

void bind_spectral(py::module_& module) {
  module.def("low_eigenpairs",
             [](GraphSolver& solver, Index count, bool normalized, const SolveOptions& options,
                const Execution& execution) -> py::object {
               LowEigenpairs found = run_released(execution, [&](Runtime& runtime) {
                 return low_eigenpairs(solver, count, normalized, options, runtime);
               });
               if (!found.converged) return py::none();
               return py::make_tuple(
                   to_numpy(std::move(found.values)),
                   to_numpy(std::move(found.vectors), {solver.graph().n_vertices(), count}));
             });
}

}  // namespace graphreg::bindings
