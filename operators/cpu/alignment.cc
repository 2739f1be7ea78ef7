#include "operators/defs/alignment.h"

#include "operators/cpu/cpu_kernel.h"
#include "operators/cpu/kernels.h"
#include "operators/defs/alignment_jobs.h"

namespace plc {
namespace {

template <typename Job>
void RunSequences(const KernelContext& c) {
  constexpr int64_t kCostOfCell = 32;  // An exponential, or a loop over tags.
  const Job job(c);
  Cpu(c).For(c.in(0).shape[0], kCostOfCell * job.work.size, [&](Range part) {
    for (int64_t i = part.begin; i < part.end; ++i) job(i);
  });
}

template <template <typename> typename Job>
void RunOnFloats(const KernelContext& c) {
  WithFloat(c.in(0).dtype, [&]<typename T>(T) { RunSequences<Job<T>>(c); });
}

}  // namespace

void AddAlignmentKernels(KernelRegistry& kernels) {
  kernels.Add(kCtc.name, FromFunction<RunOnFloats<CtcJob>>);
  kernels.Add(kCrf.name, FromFunction<RunOnFloats<CrfJob>>);
  kernels.Add(kViterbi.name, FromFunction<RunOnFloats<ViterbiJob>>);
  kernels.Add(kEditDistance.name, FromFunction<RunSequences<EditDistanceJob>>);
}

}  // namespace plc
