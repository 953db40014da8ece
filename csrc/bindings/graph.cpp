#include "graph/graph.hpp"

#include <pybind11/stl.h>

#include <optional>

#include "bindings/conversions.hpp"
#include "graph/diameter.hpp"
#include "graph/invalid_edge.hpp"
#include "graph/powers.hpp"

namespace graphreg::bindings {
namespace {

using Rule = std::optional<std::string>;
using Weights = std::optional<Array<double>>;

Entries entries_of(Index n, const Array<Index>& sources, const Array<Index>& targets,
                   const Weights& weights) {
  if (n < 0 || targets.size() != sources.size() || (weights && weights->size() != sources.size())) {
    throw std::invalid_argument(
        "rows, columns and weights differ in length: the matrix is corrupt");
  }
  return {n, sources.size(), sources.data(), targets.data(), weights ? weights->data() : nullptr};
}

Graph from_rows(Index n, const Array<Offset>& indptr, const Array<Index>& indices,
                const Array<double>& data, const MatrixRules& rules, const Execution& execution) {
  if (n < 0 || indptr.size() != Offset(n) + 1 || indices.size() != data.size()) {
    throw std::invalid_argument(message("indptr, indices and data have the lengths ", indptr.size(),
                                        ", ", indices.size(), " and ", data.size(), " for ", n,
                                        " rows: the matrix is corrupt; rebuild it"));
  }
  const CsrView rows{n, indptr.data(), indices.data(), data.data()};
  const Offset stored = data.size();
  return run_released(
      execution, [&](Runtime& runtime) { return Graph::from_rows(rows, stored, rules, runtime); });
}

template <class T>
Graph from_dense(const Array<T>& matrix, const MatrixRules& rules, const Execution& execution) {
  if (matrix.ndim() != 2 || matrix.shape(0) != matrix.shape(1)) {
    throw std::invalid_argument("the matrix must be square");
  }
  const Index n = Index(matrix.shape(0));
  return run_released(execution, [&](Runtime& runtime) {
    return Graph::from_dense(n, matrix.data(), rules, runtime);
  });
}

Graph from_entries(Index n, const Array<Index>& rows, const Array<Index>& columns,
                   const Weights& data, const MatrixRules& rules, const Execution& execution) {
  const Entries entries = entries_of(n, rows, columns, data);
  return run_released(
      execution, [&](Runtime& runtime) { return Graph::from_entries(entries, rules, runtime); });
}

Graph from_edges(Index n, const Array<Index>& sources, const Array<Index>& targets,
                 const Weights& weights, const Rule& duplicates, const Execution& execution) {
  const Entries entries = entries_of(n, sources, targets, weights);
  return run_released(execution, [&](Runtime& runtime) {
    return Graph(assemble_edges(entries, merge_rule(duplicates), runtime).view(), runtime);
  });
}

}  // namespace

void bind_graph(py::module_& module) {
  static const py::handle invalid_edge =
      py::exception<InvalidEdge>(module, "InvalidEdge", PyExc_ValueError).release();
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const InvalidEdge& error) {
      py::set_error(invalid_edge, py::make_tuple(error.source, error.target, error.what()));
    }
  });

  py::class_<MatrixRules>(module, "MatrixRules")
      .def(py::init([](const Rule& symmetrize, const Rule& repeats, double rounding) {
        return MatrixRules{merge_rule(symmetrize), merge_rule(repeats), rounding};
      }));

  py::class_<Graph, py::smart_holder>(module, "Graph")
      .def_static("from_rows", &from_rows)
      // Any other type is converted to the first of these.
      .def_static("from_dense", &from_dense<double>)
      .def_static("from_dense", &from_dense<float>)
      .def_static("from_dense", &from_dense<std::uint8_t>)
      .def_static("from_entries", &from_entries)
      .def_static("from_edges", &from_edges)
      .def_property_readonly("n_vertices", &Graph::n_vertices)
      .def_property_readonly("n_edges", &Graph::n_edges)
      .def_property_readonly("n_components", &Graph::n_components)
      .def("component_ids", [](const Graph& graph) { return to_numpy(graph.component_ids()); })
      .def("degrees",
           [](const Graph& graph, const Execution& execution) {
             return to_numpy(
                 run_released(execution, [&](Runtime& runtime) { return graph.degrees(runtime); }));
           })
      .def("diameter",
           [](const Graph& graph, const Execution& execution) {
             require(graph.n_vertices() > 0, "an empty graph has no diameter");
             return run_released(execution, [&](Runtime& runtime) {
               return diameter(graph.component(0), runtime);
             });
           })
      .def("laplacian_power",
           [](const Graph& graph, int power, bool normalized, const Execution& execution) {
             return to_numpy(run_released(execution, [&](Runtime& runtime) {
               return laplacian_power(graph.adjacency(runtime).view(), power, normalized, runtime);
             }));
           })
      .def("adjacency", [](const Graph& graph, const Execution& execution) {
        return to_numpy(
            run_released(execution, [&](Runtime& runtime) { return graph.adjacency(runtime); }));
      });
}

}  // namespace graphreg::bindings
