// What stands behind a Reader.
#pragma once

#include "paddle_lite_core/error.h"
#include "paddle_lite_core/reader.h"

namespace plc {

// Its destructor stops and joins any threads that it has.
class BatchSource {
 public:
  virtual ~BatchSource() = default;

  // As Reader::Next. An exception from `poll` loses no batch.
  virtual bool Next(Batch& batch, const Poll& poll) = 0;

  // Whether Next would give a batch without waiting. It may always say no.
  virtual bool IsReady() { return false; }
  // Asks that so many batches be prepared ahead, if any are.
  virtual void KeepReady(size_t /*batches*/) {}
  // Where to report the time that a thread of its own takes, if it has one.
  virtual void SetProfiler(const std::shared_ptr<Profiler>& /*profiler*/) {}

  // From any thread: Next waits no more, now or later. What it then gives is to be discarded.
  virtual void Cancel() = 0;
};

}  // namespace plc
