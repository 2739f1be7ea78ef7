#include "operators/defs/source.h"

#include <algorithm>
#include <numeric>

#include "operators/cpu/cpu_kernel.h"
#include "operators/cpu/kernels.h"

namespace plc {
namespace {

void RunSizes(const KernelContext& c) {
  auto* out = c.out().as<int64_t>();
  if (c.out().shape.rank() == 0) {
    *out = std::accumulate(c.sizes.begin(), c.sizes.end(), int64_t{1}, std::multiplies());
  } else {
    std::ranges::copy(c.sizes, out);
  }
}

void RunIota(const KernelContext& c) {
  std::iota(c.out().as<int64_t>(), c.out().as<int64_t>() + c.out().elements(), int64_t{0});
}

template <typename T>
class RandomKernel final : public Kernel {
 public:
  RandomKernel(const Node& node, bool /*tuned*/) : spec_(RandomSpec::From(node.attrs)) {}

  void Run(const KernelContext& c) override {
    const auto* state = c.in(0).as<const int64_t>();
    uint64_t key = spec_.seed != 0 ? Mix(spec_.seed)
                                   : RandomBits(RandomBits(Mix(state[0]), state[1]), spec_.stream);
    key = RandomBits(key, spec_.per_replica ? c.replica.rank() : 0);
    const Distribution distribution = spec_.distribution;
    // Rounding must not carry a uniform draw up to its open end.
    const bool is_bounded =
        distribution.kind == Distribution::kUniform && distribution.a < distribution.b;
    const T most = is_bounded ? std::nextafter(static_cast<T>(distribution.b),
                                               std::numeric_limits<T>::lowest())
                              : std::numeric_limits<T>::infinity();
    T* out = c.out().as<T>();
    Cpu(c).For(c.out().elements(), 16, [&](Range range) {
      for (int64_t i = range.begin; i < range.end; ++i) {
        out[i] = std::min(static_cast<T>(distribution.Draw(RandomBits(key, i))), most);
      }
    });
  }

 private:
  RandomSpec spec_;
};

}  // namespace

void AddSourceKernels(KernelRegistry& kernels) {
  kernels.Add(kSizes.name, FromFunction<RunSizes>);
  kernels.Add(kIota.name, FromFunction<RunIota>);
  kernels.Add(kRandom.name, FromFloatClass<RandomKernel>);
}

}  // namespace plc
