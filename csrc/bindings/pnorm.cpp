#include <pybind11/stl.h>

#include "bindings/labels.hpp"
#include "pnorm/voltages.hpp"

namespace graphreg::bindings {
namespace {

py::tuple solve_voltages(GraphSolver& solver, const Array<Index>& vertices,
                         const Array<double>& values, double m, double weight_power,
                         const std::optional<Array<double>>& start, double start_m,
                         bool wants_currents, const SolveOptions& options,
                         const Execution& execution) {
  const Labels labels = labels_of(vertices, values);
  require(!start || start->size() == Offset(solver.graph().n_vertices()) * labels.columns,
          "start must have a row of values for each vertex");
  const auto is_exponent = [](double value) { return value > 1e-4 && value < 1e4; };
  require(is_exponent(m) && is_exponent(weight_power) && (start_m == 0 || is_exponent(start_m)),
          "the exponents are out of range");
  const pnorm::Problem problem{m, weight_power, start ? start->data() : nullptr, start_m,
                               wants_currents};
  pnorm::Answer answer = run_released(execution, [&](Runtime& runtime) {
    return pnorm::solve_voltages(solver, labels, problem, options, runtime);
  });
  py::object currents = py::none();
  if (wants_currents) {
    const Offset entries = answer.sources.size();
    currents =
        py::make_tuple(to_numpy(std::move(answer.sources)), to_numpy(std::move(answer.targets)),
                       to_numpy(std::move(answer.currents), {labels.columns, entries}));
  }
  return py::make_tuple(to_python(std::move(answer.filled), labels.columns),
                        answer.linear_iterations, to_numpy(std::move(answer.log_energy)),
                        to_numpy(std::move(answer.gap)), currents);
}

}  // namespace

void bind_pnorm(py::module_& module) { module.def("solve_voltages", &solve_voltages); }

}  // namespace graphreg::bindings
