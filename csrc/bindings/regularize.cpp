#include "bindings/labels.hpp"
#include "regularize/first_power.hpp"

namespace graphreg::bindings {
namespace {

py::tuple regularize(GraphSolver& solver, const Array<Index>& vertices, const Array<double>& values,
                     double gamma, bool mean_zero, const SolveOptions& options,
                     const Execution& execution) {
  const Labels labels = labels_of(vertices, values);
  const auto method = [&](const LabelledComponent& component, Runtime& runtime) {
    return regularize_first_power(component, gamma, mean_zero, options, runtime);
  };
  const auto work = [&](Runtime& runtime) {
    return fill_components(solver, labels, runtime, method);
  };
  return to_python(run_released(execution, work), labels.columns);
}

}  // namespace

void bind_regularize(py::module_& module) {
  py::class_<GraphSolver>(module, "GraphSolver")
      .def(py::init<std::shared_ptr<const Graph>>(), py::arg("graph").none(false));

  py::class_<SolveOptions>(module, "SolveOptions")
      .def(py::init([](double tol, int max_iterations, const std::string& solver) {
        const Method method = solver == "cg"         ? Method::kCg
                              : solver == "cholesky" ? Method::kCholesky
                                                     : Method::kAuto;
        return SolveOptions{tol, max_iterations, method};
      }));

  py::class_<Report>(module, "Report")
      .def_readonly("converged", &Report::converged)
      .def_readonly("used_cg", &Report::used_cg)
      .def_readonly("iterations", &Report::iterations)
      .def_readonly("residual", &Report::residual);

  module.def("regularize", &regularize);
}

}  // namespace graphreg::bindings
