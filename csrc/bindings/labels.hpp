#pragma once

#include "bindings/conversions.hpp"
#include "regularize/components.hpp"

namespace graphreg::bindings {

inline Labels labels_of(const Array<Index>& vertices, const Array<double>& values) {
  if (values.ndim() != 2 || values.shape(0) != vertices.size() || values.shape(1) == 0 ||
      values.shape(1) > std::numeric_limits<int>::max()) {
    throw std::invalid_argument("values must have one row for each vertex, and some columns");
  }
  return {vertices.size(), int(values.shape(1)), vertices.data(), values.data()};
}

inline py::tuple to_python(Filled filled, int columns) {
  const Offset n = filled.reached.size();
  return py::make_tuple(to_numpy(std::move(filled.values), {n, columns}),
                        to_numpy(std::move(filled.reached)), filled.report);
}

}  // namespace graphreg::bindings
