#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <map>
#include <optional>
#include <vector>

#include "graph/assemble.hpp"

namespace graphreg::bindings {

namespace py = pybind11;

// NumPy's NPY_ARRAY_ALIGNED. An array mapped from a file may start at any byte.
constexpr int kAligned = 0x100;

// A C-contiguous argument; pybind11 copies only what has another layout or type.
template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast | kAligned>;

// For what the Python layer has already checked, and explained better.
inline void require(bool condition, const char* expectation) {
  if (!condition) throw std::invalid_argument(expectation);
}

inline Merge merge_rule(const std::optional<std::string>& name) {
  static const std::map<std::string, Merge> kRules = {
      {"sum", Merge::kSum}, {"mean", Merge::kMean}, {"max", Merge::kMax}, {"min", Merge::kMin}};
  return name ? kRules.at(*name) : Merge::kEqual;
}

// Hands a buffer to NumPy without a copy.
template <class T>
py::array_t<T> to_numpy(Buffer<T> buffer, std::vector<py::ssize_t> shape = {}) {
  if (shape.empty()) shape.push_back(buffer.size());
  auto owned = std::make_unique<Buffer<T>>(std::move(buffer));
  const py::capsule owner(owned.get(), [](void* held) { delete static_cast<Buffer<T>*>(held); });
  return py::array_t<T>(shape, owned.release()->data(), owner);
}

// As (data, indices, indptr).
inline py::tuple to_numpy(Csr csr) {
  return py::make_tuple(to_numpy(std::move(csr.weights)), to_numpy(std::move(csr.columns)),
                        to_numpy(std::move(csr.offsets)));
}

// How Python wants one call to run; it mirrors graphreg._execution.
struct Execution {
  int threads;
  py::object progress;  // None, or a callable (stage, fraction)
};

// Returns work(runtime), computed without the GIL. Signals and the progress callback get their turn
// whenever the runtime polls, and what they raise ends the work.
template <class Work>
auto run_released(const Execution& execution, const Work& work) {
  Runtime runtime(execution.threads, [&](const char* stage, double fraction) {
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (!execution.progress.is_none()) execution.progress(stage, fraction);
  });
  const py::gil_scoped_release released;
  return work(runtime);
}

}  // namespace graphreg::bindings
