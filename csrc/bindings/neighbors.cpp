#include <pybind11/stl.h>

#include "bindings/conversions.hpp"
#include "graph/inspect.hpp"
#include "neighbors/complete_graph.hpp"
#include "neighbors/grid_graph.hpp"
#include "neighbors/knn_graph.hpp"
#include "neighbors/precomputed.hpp"
#include "neighbors/radius_graph.hpp"

namespace graphreg::bindings {
namespace {

// Keeps the arrays that `view` points into.
struct HeldFeatures {
  Features view;
  std::vector<py::object> arrays;
};

template <class T>
bool holds(const py::array& array) {
  return py::isinstance<py::array_t<T, py::array::c_style>>(array);
}

HeldFeatures dense_features(const py::array& X) {
  require(X.ndim() == 2 && X.shape(1) > 0 && std::in_range<Index>(std::max(X.shape(0), X.shape(1))),
          "features must be a matrix with some columns");
  const Element element = holds<std::uint8_t>(X) ? kByte : holds<float>(X) ? kFloat : kDouble;
  const py::array values = element == kByte    ? X
                           : element == kFloat ? py::array(Array<float>(X))
                                               : py::array(Array<double>(X));
  return {{Index(X.shape(0)), int(X.shape(1)), element, values.data()}, {values}};
}

HeldFeatures sparse_features(int dimension, const Array<Offset>& indptr,
                             const Array<Index>& indices, const Array<double>& data) {
  require(dimension > 0 && indptr.size() > 0 && std::in_range<Index>(indptr.size() - 1) &&
              indices.size() == data.size(),
          "sparse features must be the arrays of a CSR matrix with some columns");
  const CsrView rows{Index(indptr.size() - 1), indptr.data(), indices.data(), data.data()};
  Runtime alone;
  check_offsets(rows, data.size(), alone);
  for (Index i = 0; i < rows.n; ++i) {
    Index previous = -1;
    for (Offset e = rows.offsets[i]; e < rows.offsets[i + 1]; previous = rows.columns[e++]) {
      require(previous < rows.columns[e] && rows.columns[e] < dimension,
              "the columns of a sparse row must rise, and be in range");
    }
  }
  return {{rows.n, dimension, kDouble, data.data(), indptr.data(), indices.data()},
          {indptr, indices, data}};
}

Metric metric_named(const std::string& name) {
  return name == "cosine" ? Metric::kCosine : Metric::kEuclidean;
}

NeighborIndex make_index(const HeldFeatures& X, const std::string& metric,
                         const std::string& search, Index typical_k, std::uint64_t seed,
                         const Execution& execution) {
  require(X.view.rows > 0 && typical_k > 0, "an index needs some points, and a positive k");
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
        return KnnRules{weighting, merge_rule(symmetrize), connect};
      }));
  module.def("knn_graphs", [](NeighborIndex& index, bool keep_index, const std::vector<Index>& ks,
                              const KnnRules& rules, const Execution& execution) {
    require(!ks.empty() && std::ranges::min(ks) > 0,
            "there must be a k, and each must be positive");
    return run_released(execution, [&](Runtime& runtime) {
      return knn_graphs(index, keep_index, ks, rules, runtime);
    });
  });
  module.def("graph_of_lists", [](const Array<Index>& indices, const Array<double>& distances,
                                  const KnnRules& rules, const Execution& execution) {
    require(indices.ndim() == 2 && indices.size() == distances.size(),
            "indices and distances must be matrices of one shape");
    const Index n = Index(indices.shape(0)), k = Index(indices.shape(1));
    require(std::all_of(indices.data(), indices.data() + indices.size(),
                        [&](Index j) { return j < n; }),
            "indices must be rows, or negative for no neighbour");
    for (Offset e = 0; e < indices.size(); ++e) {
      require(indices.data()[e] < 0 || (distances.data()[e] >= 0 && distances.data()[e] < INFINITY),
              "distances must be finite, and not negative");
    }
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
    require(X.view.rows > 0, "a graph needs some points");
    return run_released(execution, [&](Runtime& runtime) {
      return complete_graph(Points(X.view, metric_named(metric), "X", runtime), bandwidth, runtime);
    });
  });
  module.def("grid_graph", [](const HeldFeatures& pixels, std::array<Index, 3> shape,
                              std::array<double, 3> spacing, std::optional<double> bandwidth,
                              double min_weight, const Execution& execution) {
    require(std::ranges::min(shape) > 0, "an image needs some pixels along each axis");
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
      .def("nearest", &nearest)
      .def("places", [](const NeighborIndex& index) {
        Buffer<Index> places(index.points().size());
        for (Index i = 0; i < places.size(); ++i) places[i] = index.places().place_of(i);
        return to_numpy(std::move(places));
      });
  module.def("nearest_in_matrix", [](const HeldFeatures& X, Index k, const Execution& execution) {
    require(X.view.rows == X.view.dimension && k > 0 && k < X.view.rows,
            "distances must be a square matrix, and k from 1 to n - 1");
    return to_tuple(run_released(
        execution, [&](Runtime& runtime) { return nearest_in_matrix(X.view, k, runtime); }));
  });
  bind_builders(module);
}

}  // namespace graphreg::bindings
