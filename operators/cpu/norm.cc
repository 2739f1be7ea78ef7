#include "operators/defs/norm.h"

#include <algorithm>
#include <cmath>

#include "operators/cpu/cpu_kernel.h"
#include "operators/cpu/kernels.h"
#include "operators/cpu/partial_sums.h"
#include "operators/cpu/row_functions.h"

namespace plc {
namespace {

template <typename T>
class NormKernel final : public Kernel {
 public:
  NormKernel(const Node& node, bool tuned)
      : functions_(FindRowFunctions<T>(tuned)), epsilon_(node.attrs.Float("epsilon")) {}

  void Run(const KernelContext& c) override {
    const RowShape shape(c.in(0).shape);
    const bool forward = c.inputs.size() == 3;
    const NormRows<T> n{shape.rows,
                        shape.columns,
                        epsilon_,
                        c.in(0).as<T>(),
                        c.in(1).as<T>(),
                        forward ? c.in(2).as<T>() : nullptr,
                        forward ? nullptr : c.in(4).as<T>(),
                        c.out().as<T>(),
                        (forward ? c.out(1) : c.in(2)).as<T>(),
                        (forward ? c.out(2) : c.in(3)).as<T>()};
    // Two sums for each column, then three factors, then the threads' partial sums.
    T* sums = Cpu(c).Scratch<T>(5 * n.columns + SumsScratch(Cpu(c), 2 * n.columns));
    if (c.node.Is(kLayerNorm)) {
      Cpu(c).For(n.rows, 4 * n.columns,
                 [&](Range rows) { functions_.layer_norm(RowsOf(n, rows)); });
    } else if (c.node.Is(kLayerNormBack)) {
      Sum(Cpu(c), n, sums,
          [&](int, Range rows, T* own) { functions_.layer_norm_back(RowsOf(n, rows), own); });
    } else if (forward) {
      BatchNorm(Cpu(c), n, sums);
    } else {
      BatchNormBack(Cpu(c), n, sums);
    }
    if (forward) return;
    std::copy_n(sums, n.columns, c.out(1).as<T>());
    std::copy_n(sums + n.columns, n.columns, c.out(2).as<T>());
  }

 private:
  static const T* At(const T* matrix, const NormRows<T>& n, Range rows) {
    return matrix == nullptr ? nullptr : matrix + rows.begin * n.columns;
  }

  // Some of the rows of a layer norm.
  static NormRows<T> RowsOf(const NormRows<T>& n, Range rows) {
    return {rows.size(),
            n.columns,
            n.epsilon,
            At(n.x, n, rows),
            n.scale,
            n.bias,
            At(n.gradient, n, rows),
            n.out + rows.begin * n.columns,
            n.mean + rows.begin,
            n.variance + rows.begin};
  }

  template <typename Add>
  static void Sum(CpuStream& cpu, const NormRows<T>& n, T* sums, const Add& add) {
    SumOverRows(cpu, n.rows, 4 * n.columns, 2 * n.columns, sums, sums + 5 * n.columns, add);
  }

  void Moments(CpuStream& cpu, const NormRows<T>& n, const T* center, T* sums) const {
    Sum(cpu, n, sums, [&](int, Range rows, T* own) {
      functions_.column_moments(At(n.x, n, rows), center, At(n.gradient, n, rows), own, rows.size(),
                                n.columns);
    });
  }

  void Affine(CpuStream& cpu, const NormRows<T>& n, const T* factors) const {
    cpu.For(n.rows, 4 * n.columns, [&](Range rows) {
      functions_.column_affine(At(n.x, n, rows), n.mean, At(n.gradient, n, rows), factors,
                               n.out + rows.begin * n.columns, rows.size(), n.columns);
    });
  }

  // The moments are taken in one pass about a rough mean, so that a large mean costs no precision.
  void BatchNorm(CpuStream& cpu, const NormRows<T>& n, T* sums) const {
    const int64_t sample = std::min<int64_t>(n.rows, 64);
    std::fill_n(n.mean, n.columns, 0);
    for (int64_t i = 0; i < sample; ++i)
      functions_.column_sums(n.x + i * n.rows / sample * n.columns, n.mean, 1, n.columns);
    for (int64_t i = 0; i < n.columns; ++i) n.mean[i] /= std::max<int64_t>(sample, 1);
    Moments(cpu, n, n.mean, sums);

    const auto rows = static_cast<T>(std::max<int64_t>(n.rows, 1));
    T* factors = sums + 2 * n.columns;
    for (int64_t i = 0; i < n.columns; ++i) {
      const T shift = sums[n.columns + i] / rows;
      n.mean[i] += shift;
      n.variance[i] = std::max<T>(sums[i] / rows - shift * shift, 0);
      factors[i] = n.scale[i] / std::sqrt(n.variance[i] + n.epsilon);
      factors[n.columns + i] = n.bias[i];
    }
    Affine(cpu, n, factors);
  }

  void BatchNormBack(CpuStream& cpu, const NormRows<T>& n, T* sums) const {
    Moments(cpu, n, n.mean, sums);
    T* factors = sums + 2 * n.columns;
    for (int64_t i = 0; i < n.columns; ++i) {
      const T inverse = 1 / std::sqrt(n.variance[i] + n.epsilon);
      const T slope = factors[2 * n.columns + i] = n.scale[i] * inverse;
      sums[i] *= inverse;
      factors[i] = -slope * inverse * sums[i] / n.rows;
      factors[n.columns + i] = -slope * sums[n.columns + i] / n.rows;
    }
    Affine(cpu, n, factors);
  }

  RowFunctions<T> functions_;
  T epsilon_;
};

}  // namespace

void AddNormKernels(KernelRegistry& kernels) {
  for (const OpDef* op : {&kLayerNorm, &kLayerNormBack, &kBatchNorm, &kBatchNormBack}) {
    kernels.Add(op->name, FromFloatClass<NormKernel>);
  }
}

}  // namespace plc
