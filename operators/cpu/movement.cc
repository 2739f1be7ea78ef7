#include "operators/defs/movement.h"

#include <cstring>

#include "operators/cpu/cpu_kernel.h"
#include "operators/cpu/kernels.h"
#include "operators/cpu/strided.h"

namespace plc {
namespace {

void RunCopy(const KernelContext& c) { Cpu(c).Copy(c.out().data, c.in(0).data, c.out().bytes()); }

// The offset of a slice's first element within `whole`.
int64_t SliceStart(const KernelContext& c, const Shape& whole) {
  int64_t start = 0;
  for (int axis = 0; axis < whole.rank(); ++axis) {
    start = start * whole[axis] +
            ClampSlice(c.sizes[2 * axis], c.sizes[2 * axis + 1], whole[axis]).start;
  }
  return start;
}

// Broadcast, transpose and slice: each reads its input with other strides.
class GatherKernel final : public Kernel {
 public:
  GatherKernel(const Node& /*node*/, bool /*tuned*/) {}

  void Prepare(const KernelContext& c) override {
    const Shape& from = c.in(0).shape;
    if (c.node.Is(kBroadcast)) {
      source_ = Strided::Broadcasting(from, c.out().shape);
      return;
    }
    const Shape own = RowMajorStrides(from);
    Shape strides = own;
    int axis = 0;
    for (const int64_t source : c.node.attrs.List("order")) strides[axis++] = own[source];
    source_ = {c.out().shape, strides};
    start_ = c.node.Is(kSlice) ? SliceStart(c, from) : 0;
  }

  void Run(const KernelContext& c) override {
    const DType dtype = c.out().dtype;
    if (c.out().elements() == 0) return;
    Cpu(c).For(c.out().elements(), 2, [&](Range range) {
      source_.Gather(c.in(0).as<std::byte>() + start_ * SizeOf(dtype),
                     c.out().as<std::byte>() + range.begin * SizeOf(dtype), dtype, range.begin,
                     range.size());
    });
  }

 private:
  Strided source_;
  int64_t start_ = 0;
};

void RunUnslice(const KernelContext& c) {
  const TensorRef& whole = c.out();
  std::memset(whole.data, 0, whole.bytes());
  if (c.in(0).elements() == 0) return;
  Strided(c.in(0).shape, RowMajorStrides(whole.shape))
      .Scatter(whole.as<std::byte>() + SliceStart(c, whole.shape) * SizeOf(whole.dtype),
               c.in(0).data, whole.dtype, 0, c.in(0).elements());
}

template <bool joins>
std::unique_ptr<Kernel> MakeConcatOrSplit(const Node& node, bool /*tuned*/) {
  return KernelOf([axis = static_cast<int>(node.attrs.Int("axis"))](const KernelContext& c) {
    const TensorRef& whole = joins ? c.out() : c.in(0);
    const int64_t inner = whole.shape.elements(axis + 1, whole.shape.rank()) * SizeOf(whole.dtype);
    const int64_t row_bytes = whole.shape[axis] * inner;
    Cpu(c).For(whole.shape.elements(0, axis), row_bytes / 4, [&](Range rows) {
      auto* column = whole.as<std::byte>();
      for (const TensorRef* piece : joins ? c.inputs : c.outputs) {
        const int64_t bytes = piece->shape[axis] * inner;
        for (int64_t row = rows.begin; row < rows.end && bytes > 0; ++row) {
          std::byte* in_whole = column + row * row_bytes;
          std::byte* in_piece = piece->as<std::byte>() + row * bytes;
          std::memcpy(joins ? in_whole : in_piece, joins ? in_piece : in_whole, bytes);
        }
        column += bytes;
      }
    });
  });
}

}  // namespace

void AddMovementKernels(KernelRegistry& kernels) {
  kernels.Add(kCopy.name, FromFunction<RunCopy>);
  for (const OpDef* op : {&kBroadcast, &kTranspose, &kSlice})
    kernels.Add(op->name, FromClass<GatherKernel>);
  kernels.Add(kUnslice.name, FromFunction<RunUnslice>);
  kernels.Add(kConcat.name, MakeConcatOrSplit<true>);
  kernels.Add(kSplit.name, MakeConcatOrSplit<false>);
}

}  // namespace plc
