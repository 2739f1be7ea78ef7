// One thread takes each sequence, in a block of its own, so that a batch spreads over the GPU.
#include "backends/cuda/kernels.h"
#include "backends/cuda/launch.cuh"
#include "operators/defs/alignment.h"
#include "operators/defs/alignment_jobs.h"

namespace plc::cuda {
namespace {

template <typename Job>
void LaunchSequences(const KernelContext& c) {
  const int64_t count = c.in(0).shape[0];
  Launch(Gpu(c), ForEachKernel<Job>, BlocksFor(Gpu(c), count, 1), 1, count, Job(c));
}

template <template <typename> typename Job>
void LaunchOnFloats(const KernelContext& c) {
  WithFloat(c.in(0).dtype, [&]<typename T>(T) { LaunchSequences<Job<T>>(c); });
}

}  // namespace

void AddAlignmentKernels(KernelRegistry& kernels) {
  kernels.Add(kCtc.name, FromFunction<LaunchOnFloats<CtcJob>>);
  kernels.Add(kCrf.name, FromFunction<LaunchOnFloats<CrfJob>>);
  kernels.Add(kViterbi.name, FromFunction<LaunchOnFloats<ViterbiJob>>);
  kernels.Add(kEditDistance.name, FromFunction<LaunchSequences<EditDistanceJob>>);
}

}  // namespace plc::cuda
