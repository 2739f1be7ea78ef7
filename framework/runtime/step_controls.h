// What the caller of a step lends to it, and asks of it while it runs.
#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>

#include "paddle_lite_core/error.h"
#include "paddle_lite_core/executor.h"
#include "paddle_lite_core/profiler.h"

namespace plc {

struct Node;

// Every replica reads it, and it changes only between steps.
struct StepControls {
  HostFunctions host_functions = {};
  std::stop_token stop = {};
  bool finds_nans = false;  // The plan must have been compiled for that.
  int64_t step = 0;         // Its number, for messages.
  std::shared_ptr<Profiler> profiler = {};
  Activity (*activity_of)(const Node& node) = nullptr;  // Set if there is a profiler.

  // Whether there is anything to do between kernels.
  bool inspects() const { return finds_nans || stop.stop_possible() || profiler; }
};

inline void ThrowIfStopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Error(ErrorCode::kCancelled, "the call was cancelled");
}

}  // namespace plc
