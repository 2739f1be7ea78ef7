// Scope: parameters, optimizer state and sparse tables by name.
#include "paddle_lite_core/scope.h"

#include <string>
#include <utility>

#include "python/bindings/bindings.h"

namespace plc::python {
namespace {

void Set(Scope& scope, std::string_view name, const py::object& value) {
  const Borrowed borrowed = Borrow(value, name);
  const py::gil_scoped_release released;
  scope.Set(name, borrowed.view);
}

py::array GetArray(const Scope& scope, std::string_view name) {
  return ToNumpy([&] {
    const py::gil_scoped_release released;
    return scope.Get(name);
  }());
}

py::array RowsOf(const Scope& scope, std::string_view table, const py::object& ids) {
  const Tensor copy(Borrow(ids, "ids", DType::kInt64).view);
  return ToNumpy([&] {
    const py::gil_scoped_release released;
    return scope.RowsOf(table, copy.values<int64_t>());
  }());
}

}  // namespace

void BindScope(py::module_& module) {
  py::class_<TableStats>(module, "TableStats", "The size of a sparse table.")
      .def_readonly("width", &TableStats::width)
      .def_readonly("rows", &TableStats::rows, "Admitted ids.")
      .def_readonly("waiting", &TableStats::waiting, "Ids that were seen and not admitted.")
      .def_readonly("bytes", &TableStats::bytes);
  py::class_<Scope>(module, "Scope")
      .def(py::init<>())
      .def("has", &Scope::Has, ReleaseGil())
      .def("is_table", &Scope::IsTable, ReleaseGil())
      .def("names", &Scope::Names, ReleaseGil())
      .def("set", &Set)
      .def("get", &Scope::Get, ReleaseGil())
      .def("get_array", &GetArray)
      .def("erase", &Scope::Erase, ReleaseGil())
      .def("stats_of", &Scope::StatsOf, ReleaseGil())
      .def("ids_of", &Scope::IdsOf, ReleaseGil())
      .def("rows_of", &RowsOf)
      .def("seed", &Scope::Seed, ReleaseGil());
}

}  // namespace plc::python
