// Branches and loops: each runs its region's own runner.
#include "operators/defs/control.h"

#include <cstring>

#include "framework/runtime/runner.h"
#include "operators/cpu/cpu_kernel.h"
#include "operators/cpu/kernels.h"

namespace plc {
namespace {

bool IsTrue(const TensorRef& condition, const Value& value) {
  if (condition.elements() != 1) {
    Fail(ErrorCode::kInvalidArgument, Label(value), " is ", condition.shape,
         "; a condition must be one bool");
  }
  return *condition.as<uint8_t>() != 0;
}

void SetOutput(const KernelContext& c, size_t index, const Shape& shape, const void* data) {
  c.runner.Resize(*c.node.outputs[index], shape);
  Cpu(c).Copy(c.out(index).data, data, c.out(index).bytes());
}

// Binds `tensors` to the region's inputs from `first` on.
void BindAll(Runner& region, size_t first, std::span<TensorRef* const> tensors) {
  for (const TensorRef* tensor : tensors) region.Bind(first++, tensor->shape, tensor->data);
}

void RunIf(const KernelContext& c) {
  Runner& region = c.runner.region(c.node, IsTrue(c.in(0), *c.node.inputs[0]) ? 0 : 1);
  BindAll(region, 0, std::span(c.inputs).subspan(1));
  region.Compute();
  for (size_t i = 0; i < c.outputs.size(); ++i)
    SetOutput(c, i, region.output(i).shape, region.output(i).data);
}

// Tensors one after another, each followed by its shape so that they can be read from the back.
class Tape {
 public:
  void Clear() { size_ = 0; }
  const std::byte* data() const { return buffer_.data(); }
  size_t size() const { return size_; }

  void Push(const TensorRef& tensor) {
    const Footer footer{tensor.shape, AlignUp(tensor.bytes(), alignof(Footer))};
    const size_t end = size_ + footer.bytes + sizeof footer;
    if (end > buffer_.size()) {
      Buffer larger(2 * end);
      if (size_ > 0) std::memcpy(larger.data(), buffer_.data(), size_);
      buffer_ = std::move(larger);
    }
    if (footer.bytes > 0) std::memcpy(buffer_.data() + size_, tensor.data, tensor.bytes());
    std::memcpy(buffer_.data() + size_ + footer.bytes, &footer, sizeof footer);
    size_ = end;
  }

  // Calls `visit(index, shape, data)` for the `count` tensors before `end`, the last first, and
  // returns where they begin.
  template <typename Visit>
  static const std::byte* ReadBack(const std::byte* end, size_t count, const Visit& visit) {
    while (count-- > 0) {
      Footer footer;
      std::memcpy(&footer, end - sizeof footer, sizeof footer);
      end -= sizeof footer + footer.bytes;
      visit(count, footer.shape, end);
    }
    return end;
  }

 private:
  struct Footer {
    Shape shape;
    size_t bytes = 0;
  };
  Buffer buffer_;
  size_t size_ = 0;
};

// A loop keeps its current values in its outputs.
class LoopKernel final : public Kernel {
 public:
  LoopKernel(const Node& node, bool /*tuned*/) : records_(node.attrs.Flag("record")) {}

  void Run(const KernelContext& c) override { c.node.Is(kWhile) ? RunWhile(c) : RunReplay(c); }

 private:
  void RunWhile(const KernelContext& c) {
    Runner& body = c.runner.region(c.node, 0);
    const auto carried = std::span(c.outputs).first(body.output_count());
    for (size_t i = 0; i < carried.size(); ++i) SetOutput(c, i, c.in(i).shape, c.in(i).data);
    BindAll(body, carried.size(), std::span(c.inputs).subspan(carried.size()));
    history_.Clear();
    while (IsTrue(c.out(0), *c.node.inputs[0])) {
      for (size_t i = 0; records_ && i < carried.size(); ++i) history_.Push(*carried[i]);
      BindAll(body, 0, carried);
      Iterate(c, body);
    }
    SetOutput(c, carried.size(), {static_cast<int64_t>(history_.size())}, history_.data());
  }

  void RunReplay(const KernelContext& c) {
    Runner& body = c.runner.region(c.node, 0);
    const size_t carried = c.node.attrs.Int("carried");
    const auto captures = std::span(c.inputs).subspan(1 + c.outputs.size());
    for (size_t i = 0; i < c.outputs.size(); ++i)
      SetOutput(c, i, c.in(1 + i).shape, c.in(1 + i).data);
    BindAll(body, carried, captures);
    const auto* tape = c.in(0).as<const std::byte>();
    for (const std::byte* end = tape + c.in(0).elements(); end > tape;) {
      end = Tape::ReadBack(end, carried, [&](size_t i, const Shape& shape, const void* data) {
        body.Bind(i, shape, data);
      });
      BindAll(body, carried + captures.size(), c.outputs);
      Iterate(c, body);
    }
  }

  // A result may be one of the current values itself, so all are saved before any is replaced.
  void Iterate(const KernelContext& c, Runner& body) {
    body.Compute();
    next_.Clear();
    for (size_t i = 0; i < body.output_count(); ++i) next_.Push(body.output(i));
    Tape::ReadBack(
        next_.data() + next_.size(), body.output_count(),
        [&](size_t i, const Shape& shape, const void* data) { SetOutput(c, i, shape, data); });
  }

  bool records_;
  Tape history_;
  Tape next_;
};

}  // namespace

void AddControlKernels(KernelRegistry& kernels) {
  kernels.Add(kIf.name, FromFunction<RunIf>);
  for (const OpDef* op : {&kWhile, &kReplay}) kernels.Add(op->name, FromClass<LoopKernel>);
}

}  // namespace plc
