#include "operators/defs/softmax.h"

#include <algorithm>

#include "operators/cpu/cpu_kernel.h"
#include "operators/cpu/kernels.h"
#include "operators/cpu/row_functions.h"

namespace plc {
namespace {

// The work for a row is about this many times its length, after a start-up of some more elements.
constexpr int64_t kExpCost = 8;
constexpr int64_t kRowCost = 8;

template <typename T>
class SoftmaxKernel final : public Kernel {
 public:
  SoftmaxKernel(const Node& node, bool tuned)
      : functions_(FindRowFunctions<T>(tuned)), log_(node.attrs.Flag("log")) {}

  void Run(const KernelContext& c) override {
    const RowShape shape(c.out().shape);
    Cpu(c).For(shape.rows, kExpCost * (shape.columns + kRowCost), [&](Range rows) {
      const int64_t at = rows.begin * shape.columns;
      const T* x = c.in(0).as<T>() + at;
      T* y = c.out().as<T>() + at;
      if (c.node.Is(kSoftmax)) return functions_.softmax(x, y, rows.size(), shape.columns, log_);
      functions_.softmax_back(x, c.in(1).as<T>() + at, y, rows.size(), shape.columns);
    });
  }

 private:
  RowFunctions<T> functions_;
  bool log_;
};

// The four ops that take a label for each row.
template <typename T>
class LabelKernel final : public Kernel {
 public:
  LabelKernel(const Node& node, bool tuned)
      : functions_(FindRowFunctions<T>(tuned)), ignored_(node.attrs.Int("ignore")) {}

  void Run(const KernelContext& c) override {
    const RowShape shape(c.node.Is(kUnpick) ? c.out().shape : c.in(0).shape);
    const int64_t cost = c.node.Is(kPick) ? kRowCost : kExpCost * (shape.columns + kRowCost);
    Cpu(c).For(shape.rows, cost, [&](Range rows) {
      for (int64_t row = rows.begin; row < rows.end; ++row) RunRow(c, row, shape.columns);
    });
  }

 private:
  // -1 if the row is ignored.
  int64_t LabelOf(const KernelContext& c, int64_t row, int64_t classes) const {
    const TensorRef& labels = c.in(1);
    const int64_t label =
        labels.dtype == DType::kInt64 ? labels.as<int64_t>()[row] : labels.as<int32_t>()[row];
    if (label == ignored_) return -1;
    if (label >= 0 && label < classes) return label;
    const Value& value = *c.node.inputs[1];
    throw Error(ErrorCode::kInvalidArgument,
                StrCat("the label ", label, " at position ", row, " of ", Label(value),
                       " is out of range for ", classes, " classes"),
                {.variable = value.name});
  }

  void RunRow(const KernelContext& c, int64_t row, int64_t columns) const {
    const int64_t label = LabelOf(c, row, columns);
    const T* in = c.in(0).as<T>();
    T* out = c.out().as<T>();
    if (c.node.Is(kPick)) {
      out[row] = label < 0 ? 0 : in[row * columns + label];
    } else if (c.node.Is(kSoftmaxLoss)) {
      T* parts = c.out(1).as<T>() + 2 * row;
      functions_.log_sums(in + row * columns, parts, 1, columns);
      out[row] = label < 0 ? 0 : parts[1] - (in[row * columns + label] - parts[0]);
    } else if (c.node.Is(kUnpick) || label < 0) {
      std::fill_n(out + row * columns, columns, 0);
      if (label >= 0) out[row * columns + label] = in[row];
    } else {
      const T* g = c.in(3).as<T>() + row;
      functions_.scaled_softmax(in + row * columns, c.in(2).as<T>() + 2 * row, g,
                                out + row * columns, 1, columns);
      out[row * columns + label] -= *g;
    }
  }

  RowFunctions<T> functions_;
  int64_t ignored_;
};

}  // namespace

void AddSoftmaxKernels(KernelRegistry& kernels) {
  for (const OpDef* op : {&kSoftmax, &kSoftmaxBack})
    kernels.Add(op->name, FromFloatClass<SoftmaxKernel>);
  for (const OpDef* op : {&kPick, &kUnpick, &kSoftmaxLoss, &kSoftmaxLossBack}) {
    kernels.Add(op->name, FromFloatClass<LabelKernel>);
  }
}

}  // namespace plc
