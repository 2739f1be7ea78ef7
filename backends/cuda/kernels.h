// The CUDA kernels, one function for each file of them.
#pragma once

#include "framework/runtime/kernel.h"

namespace plc::cuda {

void AddAlignmentKernels(KernelRegistry& kernels);
void AddCollectiveKernels(KernelRegistry& kernels);
void AddConvKernels(KernelRegistry& kernels);
void AddGatherKernels(KernelRegistry& kernels);
void AddLookupKernels(KernelRegistry& kernels);
void AddMapKernels(KernelRegistry& kernels);
void AddMatmulKernels(KernelRegistry& kernels);
void AddMetricKernels(KernelRegistry& kernels);
void AddMovementKernels(KernelRegistry& kernels);
void AddNormKernels(KernelRegistry& kernels);
void AddPoolKernels(KernelRegistry& kernels);
void AddReduceKernels(KernelRegistry& kernels);
void AddSegmentKernels(KernelRegistry& kernels);
void AddSequenceKernels(KernelRegistry& kernels);
void AddSoftmaxKernels(KernelRegistry& kernels);
void AddSourceKernels(KernelRegistry& kernels);
void AddUnscaleKernels(KernelRegistry& kernels);
void AddUpdateKernels(KernelRegistry& kernels);

inline void AddCudaKernels(KernelRegistry& kernels) {
  for (const auto add :
       {AddAlignmentKernels, AddCollectiveKernels, AddConvKernels, AddGatherKernels,
        AddLookupKernels, AddMapKernels, AddMatmulKernels, AddMetricKernels, AddMovementKernels,
        AddNormKernels, AddPoolKernels, AddReduceKernels, AddSegmentKernels, AddSequenceKernels,
        AddSoftmaxKernels, AddSourceKernels, AddUnscaleKernels, AddUpdateKernels}) {
    add(kernels);
  }
}

}  // namespace plc::cuda
