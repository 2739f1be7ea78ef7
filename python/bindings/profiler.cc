// Profiler, with times in the nanoseconds of `time.monotonic_ns`.
#include "paddle_lite_core/profiler.h"

#include <algorithm>

#include "python/bindings/bindings.h"

namespace plc::python {

void BindProfiler(py::module_& module) {
  using std::chrono::nanoseconds;
  using Order = SummaryOptions::Order;
  py::class_<Profiler, std::shared_ptr<Profiler>>(module, "Profiler")
      .def(py::init<int64_t>())
      .def("add",
           [](Profiler& self, std::string_view name, bool is_wait, int64_t begin, int64_t end) {
             self.Add({is_wait ? Activity::kWaiting : Activity::kUser, name},
                      Profiler::Clock::time_point(nanoseconds(begin)),
                      Profiler::Clock::time_point(nanoseconds(end)));
           })
      .def("summary",
           [](const Profiler& self, int order, int64_t rows, int64_t unit) {
             const auto known = std::clamp(order, 0, static_cast<int>(Order::kCalls));
             return py::bytes(self.Summary({static_cast<Order>(known), rows, nanoseconds(unit)}));
           })
      .def(
          "save_trace", [](const Profiler& self, const std::string& path) { self.SaveTrace(path); },
          ReleaseGil());
}

}  // namespace plc::python
