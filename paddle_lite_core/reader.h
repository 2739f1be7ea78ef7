// A stream of batches.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "paddle_lite_core/error.h"
#include "paddle_lite_core/export.h"
#include "paddle_lite_core/tensor.h"

namespace plc {

// One tensor for each of a reader's names.
using Batch = std::vector<Tensor>;

// One pass over some batches. A handle: copies share the position, and dropping the last one
// stops the threads behind it. One thread reads at a time; any thread may Close.
class PLC_API Reader {
 public:
  struct Impl;
  explicit Reader(std::shared_ptr<Impl> impl);

  // The variables that the tensors of a batch are for.
  const std::vector<std::string>& names() const;

  // Replaces `batch` with the next one, reusing its memory. False at the end. A producer's error
  // is thrown after the batches that came before it.
  bool Next(Batch& batch, const Poll& poll = {});

  // From now on, a thread prepares the next batch while the caller uses this one. The order does
  // not change, and a second call does nothing.
  void DoubleBuffer();

  // Ends the pass and releases its threads and files.
  void Close();

 private:
  std::shared_ptr<Impl> impl_;
};

}  // namespace plc
