#include "base/blas.hpp"
#include "base/dispatch.hpp"
#include "base/errors.hpp"
#include "base/interruptible.hpp"
#include "base/machine.hpp"
#include "bindings/conversions.hpp"

namespace graphreg::bindings {

void bind_graph(py::module_& module);
void bind_regularize(py::module_& module);
void bind_spectral(py::module_& module);
void bind_filters(py::module_& module);
void bind_neighbors(py::module_& module);
void bind_pnorm(py::module_& module);

PYBIND11_MODULE(_core, module) {
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const TooLarge& error) {
      py::set_error(PyExc_MemoryError, error.what());
    } catch (const std::bad_alloc&) {
      py::set_error(PyExc_MemoryError, "graphreg ran out of memory; its objects are still usable");
    }
  });
  module.def("usable_cores", &usable_cores);
  module.def("instruction_set", [] { return name_of(usable_isa()); });
  module.def("load_blas", [](const py::dict& addresses) {
    load_blas([&](const char* name) {
      return reinterpret_cast<void*>(addresses[name].cast<std::uintptr_t>());
    });
  });
  py::class_<BackgroundWork>(module, "BackgroundWork")
      .def(py::init())
      .def_static("exists", &BackgroundWork::exists);
  py::class_<Execution>(module, "Execution").def(py::init([](int threads, py::object progress) {
    return Execution{std::max(threads, 1), std::move(progress)};
  }));

  bind_graph(module);
  bind_regularize(module);
  bind_spectral(module);
  bind_filters(module);
  bind_neighbors(module);
  bind_pnorm(module);
}

}  // namespace graphreg::bindings
