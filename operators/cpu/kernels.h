// The CPU's kernels, one function for each file of them.
#pragma once

#include "framework/runtime/kernel.h"

namespace plc {

void AddAlignmentKernels(KernelRegistry& kernels);
void AddCollectiveKernels(KernelRegistry& kernels);
void AddConvKernels(KernelRegistry& kernels);
void AddGatherKernels(KernelRegistry& kernels);
void AddLookupKernels(KernelRegistry& kernels);
void AddLookupDistinctKernels(KernelRegistry& kernels);
void AddLookupMergeKernels(KernelRegistry& kernels);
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
void AddTableKernels(KernelRegistry& kernels);
void AddTiledConvKernels(KernelRegistry& kernels);
void AddUnscaleKernels(KernelRegistry& kernels);
void AddUpdateKernels(KernelRegistry& kernels);
void AddUpdateRowsKernels(KernelRegistry& kernels);

inline void AddCpuKernels(KernelRegistry& kernels) {
  for (const auto add :
       {AddAlignmentKernels, AddCollectiveKernels,     AddConvKernels,        AddGatherKernels,
        AddLookupKernels,    AddLookupDistinctKernels, AddLookupMergeKernels, AddMapKernels,
        AddMatmulKernels,    AddMetricKernels,         AddMovementKernels,    AddNormKernels,
        AddPoolKernels,      AddReduceKernels,         AddSegmentKernels,     AddSequenceKernels,
        AddSoftmaxKernels,   AddSourceKernels,         AddTableKernels,       AddTiledConvKernels,
        AddUnscaleKernels,   AddUpdateKernels,         AddUpdateRowsKernels}) {
    add(kernels);
  }
}

}  // namespace plc
