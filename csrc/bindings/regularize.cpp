#include "bindings/labels.hpp"
#include "graph/inspect.hpp"
#include "regularize/first_power.hpp"
#include "regularize/iterated_laplacian.hpp"
#include "regularize/kernel_forms.hpp"
#include "regularize/loose_pieces.hpp"
#include "regularize/own_matrix.hpp"
#include "regularize/poisson.hpp"
#include "regularize/spectral_fit.hpp"

namespace graphreg::bindings {
namespace {

using Vertices = const Array<Index>&;
using Values = const Array<double>&;

py::tuple fill(GraphSolver& solver, Vertices vertices, Values values, const Execution& execution,
               const std::function<Report(const LabelledComponent&, Runtime&)>& method) {
  const Labels labels = labels_of(vertices, values);
  const auto work = [&](Runtime& runtime) {
    return fill_components(solver, labels, runtime, method);
  };
  return to_python(run_released(execution, work), labels.columns);
}

py::tuple regularize(GraphSolver& solver, Vertices vertices, Values values, double gamma,
                     const Smoothness& smoothness, bool mean_zero, const SolveOptions& options,
                     const Execution& execution) {
  return fill(solver, vertices, values, execution, [&](const auto& component, Runtime& runtime) {
    return smoothness.power == 1 && !smoothness.normalized
               ? regularize_first_power(component, gamma, mean_zero, options, runtime)
               : regularize_spectral(component, gamma, smoothness, mean_zero, options, runtime);
  });
}

py::tuple regularize_with_matrix(GraphSolver& solver, Vertices vertices, Values values,
                                 double gamma, const Array<Offset>& indptr,
                                 const Array<Index>& indices, Values data, bool mean_zero,
                                 const SolveOptions& options, const Execution& execution) {
  const CsrView matrix{solver.graph().n_vertices(), indptr.data(), indices.data(), data.data()};
  if (indptr.size() != Offset(matrix.n) + 1 || indices.size() != data.size()) {
    throw std::invalid_argument("smoothness does not have the graph's shape");
  }
  Runtime alone;
  check_offsets(matrix, data.size(), alone);
  return fill(solver, vertices, values, execution, [&](const auto& component, Runtime& runtime) {
    return regularize_own_matrix(component, gamma, solver.graph(), matrix, mean_zero, options,
                                 runtime);
  });
}

py::tuple iterated_laplacian(GraphSolver& solver, Vertices vertices, Values values, int power,
                             double mu, const SolveOptions& options, const Execution& execution) {
  require(power >= 1 && power <= 64, "the power must be from 1 to 64");
  return fill(solver, vertices, values, execution, [&](const auto& component, Runtime& runtime) {
    return fill_by_iterated_laplacian(component, power, mu, options, runtime);
  });
}

py::tuple poisson(GraphSolver& solver, Vertices vertices, Values values,
                  const SolveOptions& options, const Execution& execution) {
  return fill(solver, vertices, values, execution, [&](const auto& component, Runtime& runtime) {
    return fill_by_poisson(component, options, runtime);
  });
}

py::tuple loose_pieces(GraphSolver& solver, Vertices vertices, Values values,
                       const Execution& execution) {
  return fill(solver, vertices, values, execution, mark_loose_pieces);
}

template <auto kMethod>
py::tuple from_kernel(KernelForms& forms, GraphSolver& solver, Vertices vertices, Values values,
                      double gamma, const Smoothness& smoothness, bool mean_zero,
                      const Execution& execution) {
  return fill(solver, vertices, values, execution, [&](const auto& component, Runtime& runtime) {
    return (forms.*kMethod)(component, gamma, smoothness, mean_zero, runtime);
  });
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
      .def_readonly("error", &Report::error)
      .def_readonly("refused_seconds", &Report::refused_seconds)
      .def_readonly("iterations_to_allow", &Report::iterations_to_allow)
      .def_readonly("residual", &Report::residual);

  py::class_<Smoothness>(module, "Smoothness")
      .def(py::init([](int power, double time, bool normalized) {
        if (power < 0 || power > 64 || (power == 0 && !(time > 0))) {
          throw std::invalid_argument("a smoothness needs a power up to 64, or a positive time");
        }
        return Smoothness{power, time, normalized};
      }));

  py::class_<KernelForms>(module, "KernelForms")
      .def(py::init<SolveOptions>())
      .def_readonly_static("max_labels", &KernelForm::kMaxLabels)
      .def("solve", &from_kernel<&KernelForms::solve>)
      .def("leave_one_out", &from_kernel<&KernelForms::leave_one_out>);

  module.attr("MAX_ITER") = SolveOptions().max_iterations;
  module.attr("MAX_ITER_OF_POWERS") = kIterationsOfPowers;
  module.def("regularize", &regularize);
  module.def("regularize_with_matrix", &regularize_with_matrix);
  module.def("iterated_laplacian", &iterated_laplacian);
  module.def("poisson", &poisson);
  module.def("loose_pieces", &loose_pieces);
}

}  // namespace graphreg::bindings
