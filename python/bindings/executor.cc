// Executor and ParallelExecutor. A small model's whole step takes microseconds, so `run` reads
// the user's feed dict and fetch list itself, and copies no input.
#include "paddle_lite_core/executor.h"

#include <chrono>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "paddle_lite_core/process_group.h"
#include "paddle_lite_core/profiler.h"
#include "paddle_lite_core/worker.h"
#include "python/bindings/bindings.h"

namespace plc::python {
namespace {

// A name, or the name of a Variable.
py::object NameObject(py::handle key) {
  if (PyUnicode_Check(key.ptr())) return py::reinterpret_borrow<py::object>(key);
  py::object name = py::getattr(key, "name", py::none());
  if (PyUnicode_Check(name.ptr())) return name;
  throw py::type_error("expected a Variable or its name, but got " +
                       py::repr(key).cast<std::string>());
}

// Valid for as long as the string object lives.
std::string_view TextOf(const py::object& text) {
  Py_ssize_t size = 0;
  const char* data = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (data == nullptr) throw py::error_already_set();
  return {data, static_cast<size_t>(size)};
}

// `owners` keeps the names and values alive while other threads hold the GIL.
std::vector<Feed> BorrowFeeds(const Program& program, const py::dict& feed,
                              std::vector<py::object>& owners) {
  std::vector<Feed> feeds;
  feeds.reserve(feed.size());
  owners.reserve(owners.size() + 2 * feed.size());
  for (const auto& [key, value] : feed) {
    const std::string_view name = TextOf(owners.emplace_back(NameObject(key)));
    std::optional<DType> declared;
    if (!IsTyped(value)) {
      if (const auto var = program.FindVar(name)) declared = var->dtype;
    }
    Borrowed borrowed = Borrow(value, name, declared);
    owners.push_back(std::move(borrowed.owner));
    feeds.push_back({name, borrowed.view});
  }
  return feeds;
}

// Nested lists are flattened, as in Paddle.
void CollectNames(py::handle fetch, std::vector<std::string>& names) {
  if (PyList_Check(fetch.ptr()) || PyTuple_Check(fetch.ptr())) {
    for (const py::handle item : fetch) CollectNames(item, names);
  } else {
    names.emplace_back(TextOf(NameObject(fetch)));
  }
}

std::vector<std::string> FetchNames(py::handle fetch) {
  std::vector<std::string> names;
  if (!fetch.is_none()) CollectNames(fetch, names);
  return names;
}

py::list ToPython(std::vector<Tensor> tensors, bool as_numpy) {
  py::list values(tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i) {
    values[i] = as_numpy ? ToNumpy(std::move(tensors[i])) : py::cast(std::move(tensors[i]));
  }
  return values;
}

py::list Run(Executor& executor, const Program& program, Scope& scope, const py::dict& feed,
             py::handle fetch, bool as_numpy) {
  std::vector<py::object> owners;
  const std::vector<Feed> feeds = BorrowFeeds(program, feed, owners);
  const std::vector<std::string> names = FetchNames(fetch);
  std::vector<Tensor> fetched;
  {
    const py::gil_scoped_release released;
    fetched = executor.Run(program, scope, feeds, names);
  }
  return ToPython(std::move(fetched), as_numpy);
}

py::list RunReplicas(ParallelExecutor& executor, const Program& program, Scope& scope,
                     const std::vector<py::dict>& feed, py::handle fetch, bool as_numpy,
                     bool merged) {
  std::vector<py::object> owners;
  std::vector<std::vector<Feed>> feeds;
  for (const py::dict& one : feed) feeds.push_back(BorrowFeeds(program, one, owners));
  const std::vector<std::string> names = FetchNames(fetch);
  std::vector<std::vector<Tensor>> fetched;
  {
    const py::gil_scoped_release released;
    fetched = executor.RunReplicas(program, scope, feeds, names);
  }
  py::list values;
  for (std::vector<Tensor>& parts : fetched) {
    if (merged) {
      Tensor joined = JoinReplicas(parts);
      values.append(as_numpy ? ToNumpy(std::move(joined)) : py::cast(std::move(joined)));
    } else {
      values.append(ToPython(std::move(parts), as_numpy));
    }
  }
  return values;
}

py::bytes GraphAsJson(Executor& executor, const Program& program, py::handle feeds,
                      py::handle fetch, bool optimized) {
  const std::vector<std::string> fed = FetchNames(feeds);
  const std::vector<std::string> fetched = FetchNames(fetch);
  std::string json;
  {
    const py::gil_scoped_release released;
    json = executor.GraphAsJson(program, fed, fetched,
                                optimized ? GraphStage::kOptimized : GraphStage::kLowered);
  }
  return json;
}

// On GPUs it waits for the other ranks.
template <typename T, typename... Replicas>
std::unique_ptr<T> Make(Replicas... replicas, const ExecutorOptions& options) {
  const py::gil_scoped_release released;
  return std::make_unique<T>(replicas..., options);
}

std::vector<Tensor> CallHostFunction(int64_t function, std::vector<Tensor> tensors) {
  const py::gil_scoped_acquire gil;
  const py::object call = py::module_::import("paddle_lite_core.static.host_calls").attr("call");
  const py::list returned = call(function, std::move(tensors));
  std::vector<Tensor> results;
  for (const py::handle value : returned) results.emplace_back(Borrow(value, "result").view);
  return results;
}

void BindBuildOptions(py::module_& module) {
  py::enum_<GradientScale>(module, "GradientScale")
      .value("BY_ROWS", GradientScale::kByRows)
      .value("ONE", GradientScale::kOne);
  py::class_<BuildOptions>(module, "BuildOptions")
      .def(py::init<>())
      .def_readwrite("double_buffer", &BuildOptions::double_buffer)
      .def_readwrite("fuse_lookups", &BuildOptions::fuse_lookups)
      .def_readwrite("fuse_softmax_loss", &BuildOptions::fuse_softmax_loss)
      .def_readwrite("eliminate_common", &BuildOptions::eliminate_common)
      .def_readwrite("fold_constants", &BuildOptions::fold_constants)
      .def_readwrite("fuse_epilogues", &BuildOptions::fuse_epilogues)
      .def_readwrite("fuse_elementwise", &BuildOptions::fuse_elementwise)
      .def_readwrite("fuse_optimizers", &BuildOptions::fuse_optimizers)
      .def_readwrite("channels_last", &BuildOptions::channels_last)
      .def_readwrite("bucket_all_reduce", &BuildOptions::bucket_all_reduce)
      .def_readwrite("in_place", &BuildOptions::in_place)
      .def_readwrite("reuse_memory", &BuildOptions::reuse_memory)
      .def_readwrite("tuned_kernels", &BuildOptions::tuned_kernels)
      .def_readwrite("gradient_scale", &BuildOptions::gradient_scale)
      .def_readwrite("bucket_bytes", &BuildOptions::bucket_bytes);
  py::class_<PlanReport>(module, "PlanReport", "What compiling a program did, for one replica.")
      .def_readonly("kernels", &PlanReport::kernels)
      .def_readonly("lookups", &PlanReport::lookups)
      .def_readonly("fused_lookups", &PlanReport::fused_lookups)
      .def_readonly("fused_ops", &PlanReport::fused_ops)
      .def_readonly("in_place_ops", &PlanReport::in_place_ops)
      .def_readonly("all_reduces", &PlanReport::all_reduces)
      .def_readonly("arena_bytes", &PlanReport::arena_bytes)
      .def_readonly("unshared_bytes", &PlanReport::unshared_bytes)
      .def_readonly("double_buffered", &PlanReport::double_buffered)
      .def_readonly("compilations", &PlanReport::compilations)
      .def_readonly("arena_layouts", &PlanReport::arena_layouts)
      .def_readonly("replays", &PlanReport::replays)
      .def_readonly("graph", &PlanReport::graph);
}

void BindExecutorOptions(py::module_& module) {
  py::enum_<GpuOptions::Graphs>(module, "Graphs")
      .value("ON_ONE_REPLICA", GpuOptions::Graphs::kOnOneReplica)
      .value("ALWAYS", GpuOptions::Graphs::kAlways)
      .value("NEVER", GpuOptions::Graphs::kNever);
  py::enum_<GpuOptions::Collectives>(module, "Collectives")
      .value("AUTO", GpuOptions::Collectives::kAuto)
      .value("NCCL", GpuOptions::Collectives::kNccl)
      .value("IN_PROCESS", GpuOptions::Collectives::kInProcess);
  py::class_<GpuOptions>(module, "GpuOptions")
      .def_readwrite("devices", &GpuOptions::devices)
      .def_readwrite("tf32", &GpuOptions::tf32)
      .def_readwrite("graphs", &GpuOptions::graphs)
      .def_readwrite("collectives", &GpuOptions::collectives);
  py::class_<ExecutorOptions>(module, "ExecutorOptions")
      .def(py::init(
          [] { return ExecutorOptions{.poll = CheckSignals, .host_functions = CallHostFunction}; }))
      .def_readwrite("threads", &ExecutorOptions::threads)
      .def_readwrite("build", &ExecutorOptions::build)
      .def_readwrite("processes", &ExecutorOptions::processes)
      .def_readonly("gpu", &ExecutorOptions::gpu)
      .def_readwrite("worker", &ExecutorOptions::worker)
      .def_readwrite("check_nan_inf", &ExecutorOptions::check_nan_inf)
      .def_property(
          "timeout_ms", [](const ExecutorOptions& options) { return options.timeout.count(); },
          [](ExecutorOptions& options, int64_t count) {
            options.timeout = std::chrono::milliseconds(count);
          });
}

}  // namespace

void BindExecutor(py::module_& module) {
  BindBuildOptions(module);
  BindExecutorOptions(module);
  py::class_<Executor>(module, "Executor")
      .def(py::init(&Make<Executor>))
      .def("run", &Run)
      .def("set_check_nan_inf", &Executor::SetCheckNanInf)
      .def("set_profiler", &Executor::SetProfiler)
      .def("graph_as_json", &GraphAsJson)
      .def("report", &Executor::Report, ReleaseGil());
  py::class_<ParallelExecutor, Executor>(module, "ParallelExecutor")
      .def(py::init(&Make<ParallelExecutor, int>))
      .def("replicas", &ParallelExecutor::replicas)
      .def("run_replicas", &RunReplicas);
}

}  // namespace plc::python
