#include <pybind11/stl.h>

#include "bindings/conversions.hpp"
#include "neighbors/complete_graph.hpp"
#include "neighbors/grid_graph.hpp"
#include "neighbors/knn_graph.hpp"
#include "neighbors/precomputed.hpp"
#include "neighbors/radius_graph.hpp"

namespace graphreg::bindings {
namespace {

// Keeps the arrays that `view` points into. graphreg._features has checked their structure.
struct HeldFeatures {
  Features view;
  std::vector<py::object> arrays;
};

template <class T>
bool holds(const py::array& array) {
  return py::isinstance<py::array_t<T, py::array::c_style>>(array);
}

HeldFeatures dense_features(const py::array& X) {
  const Element element = holds<std::uint8_t>(X) ? kByte : holds<float>(X) ? kFloat : kDouble;
  const py::array values = element == kDouble ? py::array(Array<double>(X)) : X;
  return {{Index(X.shape(0)), int(X.shape(1)), element, values.data()}, {values}};
}

HeldFeatures sparse_features(int dimension, const Array<Offset>& indptr,
                             const Array<Index>& indices, const Array<double>& data) {
  return {
      {Index(indptr.size() - 1), dimension, kDouble, data.data(), indptr.data(), indices.data()},
      {indptr, indices, data}};
}

Metric metric_named(const std::string& name) {
  return name == "cosine" ? Metric::kCosine : Metric::kEuclidean;
}

Merge merge_named(const std::string& name) {
  return name == "mean" ? Merge::kMean : name == "max" ? Merge::kMax : Merge::kMin;
}

NeighborIndex make_index(const HeldFeatures& X, const std::string& metric,
                         const std::string& search, Index typical_k, std::uint64_t seed,
                         const Execution& execution) {
  const Effort effort = search == "exact"         ? Effort::kExact
                        : search == "approximate" ? Effort::kApproximate
                                                  : Effort::kAuto;
  return run_released(execution, [&](Runtime& runtime) {
    const Points points(X.view, metric_named(metric), "X", runtime);
    return NeighborIndex(points, {effort, typical_k, seed}, runtime);
  });
}

py::tuple to_tuple(Neighbors found) {
  return py::make_tuple(to_numpy(std::move(found.indices), {found.queries, found.k}),
                        to_numpy(std::move(found.distances), {found.queries, found.k}),
                        found.recall);
}

py::tuple nearest(const NeighborIndex& index, const HeldFeatures* queries, Index k,
                  const Execution& execution) {
  return to_tuple(run_released(execution, [&](Runtime& runtime) {
    if (!queries) return index.nearest(nullptr, k, runtime);
    const Points asking(queries->view, index.points(), "queries", runtime);
    return index.nearest(&asking, k, runtime);
  }));
}

void bind_builders(py::module_& module) {
  py::class_<Weighting>(module, "Weighting")
      .def(py::init([](const std::string& kernel, std::optional<double> bandwidth) {
        return Weighting{kernel == "binary"     ? Kernel::kBinary
                         : kernel == "gaussian" ? Kernel::kGaussian
                                                : Kernel::kSelfTuning,
                         bandwidth};
      }));
  py::class_<KnnRules>(module, "KnnRules")
      .def(py::init([](const Weighting& weighting, const std::string& symmetrize, bool connect) {
        return KnnRules{weighting, merge_named(symmetrize), connect};
      }));
  module.def("knn_graphs", [](NeighborIndex& index, bool keep_index, const std::vector<Index>& ks,
                              const KnnRules& rules, const Execution& execution) {
    return run_released(execution, [&](Runtime& runtime) {
      return knn_graphs(index, keep_index, ks, rules, runtime);
    });
  });
  module.def("graph_of_lists", [](const Array<Index>& indices, const Array<double>& distances,
                                  const KnnRules& rules, const Execution& execution) {
    const Index n = Index(indices.shape(0)), k = Index(indices.shape(1));
    return run_released(execution, [&](Runtime& runtime) {
      return graph_of_lists(n, k, indices.data(), distances.data(), rules, runtime);
    });
  });
  module.def("radius_graph",
             [](const NeighborIndex& index, double radius, const Weighting& weighting, bool connect,
                const Execution& execution) {
               return run_released(execution, [&](Runtime& runtime) {
                 return radius_graph(index, radius, weighting, connect, runtime);
               });
             });
  module.def("complete_graph", [](const HeldFeatures& X, const std::string& metric,
                                  std::optional<double> bandwidth, const Execution& execution) {
    return run_released(execution, [&](Runtime& runtime) {
      return complete_graph(Points(X.view, metric_named(metric), "X", runtime), bandwidth, runtime);
    });
  });
  module.def("grid_graph", [](const HeldFeatures& pixels, std::array<Index, 3> shape,
                              std::array<double, 3> spacing, std::optional<double> bandwidth,
                              double min_weight, const Execution& execution) {
    return run_released(execution, [&](Runtime& runtime) {
      return grid_graph(Points(pixels.view, Metric::kEuclidean, "image", runtime),
                        {shape, spacing, bandwidth, min_weight}, runtime);
    });
  });
}

}  // namespace

void bind_neighbors(py::module_& module) {
  py::class_<HeldFeatures>(module, "Features")
      .def_static("dense", &dense_features)
      .def_static("sparse", &sparse_features);
  py::class_<NeighborIndex>(module, "NeighborIndex")
      .def(py::init(&make_index), py::keep_alive<1, 2>())
      .def("nearest", &nearest);
  module.def("nearest_in_matrix", [](const HeldFeatures& X, Index k, const Execution& execution) {
    return to_tuple(run_released(
        execution, [&](Runtime& runtime) { return nearest_in_matrix(X.view, k, runtime); }));
  });
  bind_builders(module);
}

}  // namespace graphreg::bindings
