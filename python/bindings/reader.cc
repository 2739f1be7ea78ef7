// Reader, BatchQueue and Dataset, and the ways in which a program consumes them.
#include "paddle_lite_core/reader.h"

#include <exception>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "paddle_lite_core/corpus.h"
#include "paddle_lite_core/dataset.h"
#include "paddle_lite_core/executor.h"
#include "paddle_lite_core/process_group.h"
#include "python/bindings/bindings.h"

namespace plc::python {
namespace {

// A producer's exception on its way to the consumer. Unlike error_already_set alone, it can be
// raised more than once. A reader keeps it until its threads are joined, so they never need the
// GIL.
struct ProducerError {
  py::error_already_set error;
};

void FailQueue(BatchQueue& queue, const py::object& exception) {
  py::set_error(py::type::of(exception), exception);
  queue.Fail(std::make_exception_ptr(ProducerError{}));
}

bool Push(BatchQueue& queue, const std::vector<VarSpec>& vars, const py::sequence& values) {
  Batch batch;
  for (size_t i = 0; i < vars.size(); ++i) {
    const py::object value = values[i];
    batch.emplace_back(Borrow(value, vars[i].name, vars[i].dtype).view);
  }
  const py::gil_scoped_release released;
  return queue.Push(std::move(batch));
}

std::optional<Batch> Next(Reader& reader) {
  Batch batch;
  if (!reader.Next(batch, CheckSignals)) return std::nullopt;
  return batch;
}

int64_t RunPass(Executor& executor, const Program& program, Scope& scope, const Reader& reader,
                std::vector<std::string> fetch, int64_t period, const py::object& report) {
  PassOptions options{.fetch = std::move(fetch), .period = period};
  if (!report.is_none()) {
    options.report = [&](int64_t steps, const std::vector<Tensor>& fetched) {
      const py::gil_scoped_acquire gil;
      py::list values;
      for (const Tensor& tensor : fetched) values.append(ToNumpy(tensor));
      report(steps, values);
    };
  }
  const py::gil_scoped_release released;
  return executor.RunPass(program, scope, reader, options);
}

void BindDataset(py::module_& module) {
  py::class_<Dataset>(module, "Dataset")
      .def(py::init([](std::vector<std::string> files, std::vector<VarSpec> slots,
                       std::string pipe_command, int threads) {
        return Dataset({std::move(files), std::move(slots), std::move(pipe_command), threads});
      }))
      .def(
          "read",
          [](const Dataset& self, int64_t batch_size, bool shuffle, uint64_t seed, int64_t epoch) {
            return self.Read(
                {.batch_size = batch_size, .shuffle = shuffle, .seed = seed, .epoch = epoch});
          },
          py::arg("batch_size"), py::arg("shuffle") = false, py::arg("seed") = 0,
          py::arg("epoch") = 0)
      .def(
          "load_into_memory", [](Dataset& self) { self.LoadIntoMemory(CheckSignals); },
          ReleaseGil())
      .def("redistribute", &Dataset::Redistribute, ReleaseGil())
      .def("samples_in_memory", &Dataset::samples_in_memory);
}

void BindCorpus(py::module_& module) {
  using Options = CorpusReadOptions;
  py::class_<Options>(module, "CorpusReadOptions")
      .def(py::init<>())
      .def_readwrite("source", &Options::source)
      .def_readwrite("target", &Options::target)
      .def_readwrite("label", &Options::label)
      .def_readwrite("batch_tokens", &Options::batch_tokens)
      .def_readwrite("max_length", &Options::max_length)
      .def_readwrite("reverse", &Options::reverse)
      .def_readwrite("window", &Options::window)
      .def_readwrite("shuffle", &Options::shuffle)
      .def_readwrite("seed", &Options::seed)
      .def_readwrite("epoch", &Options::epoch)
      .def_readwrite("rank", &Options::rank)
      .def_readwrite("ranks", &Options::ranks);
  py::class_<Corpus>(module, "Corpus")
      .def(py::init<std::string>())
      .def("pairs", &Corpus::pairs)
      .def("vocabulary_size", &Corpus::vocabulary_size)
      .def("read", &Corpus::Read);
}

}  // namespace

void BindReader(py::module_& module) {
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const ProducerError& failure) {
      py::set_error(failure.error.type(), failure.error.value());
    }
  });
  py::class_<BatchQueue>(module, "BatchQueue")
      .def(py::init<int64_t>())
      .def("push", &Push)
      .def("close", &BatchQueue::Close)
      .def("fail", &FailQueue);
  py::class_<Reader>(module, "Reader")
      .def(py::init<std::vector<std::string>, const BatchQueue&>())
      .def("next", &Next, ReleaseGil())
      .def("position",
           [](const Reader& self) {
             ReaderPosition position = self.position();
             return std::pair(position.batches, std::move(position.order));
           })
      .def(
          "seek",
          [](Reader& self, int64_t batches, std::string order) {
            self.Seek({batches, std::move(order)}, CheckSignals);
          },
          ReleaseGil())
      .def("double_buffer", &Reader::DoubleBuffer)
      .def("close", &Reader::Close, ReleaseGil());
  BindDataset(module);
  BindCorpus(module);
  module.def("run_pass", &RunPass);
  module.def("set_reader", &Scope::SetReader, ReleaseGil());
  module.def("erase_reader", &Scope::EraseReader, ReleaseGil());
}

}  // namespace plc::python
