// The kernels that an executor can use: the CPU's, and those of back ends, loaded on demand.
#pragma once

#include "framework/runtime/kernel.h"

namespace plc {

class Builtins {
 public:
  explicit Builtins(bool tuned);

  const KernelRegistry& kernels() const { return kernels_; }
  // Loads the installed back ends that would speed up `graph`.
  void LoadBackendsFor(Graph& graph);

 private:
  KernelRegistry kernels_;
  bool wants_onednn_;
};

}  // namespace plc
