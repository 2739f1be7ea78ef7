// A stream of batches, and a queue through which the caller's own code can supply one.
#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <vector>

#include "paddle_lite_core/error.h"
#include "paddle_lite_core/export.h"
#include "paddle_lite_core/tensor.h"

namespace plc {

class BatchSource;
class Profiler;

// One tensor for each of a reader's names.
using Batch = std::vector<Tensor>;

// The sending end of a Reader. A handle, safe to use from any thread. It must end with Close or
// Fail: if the last copy is dropped before that, the reader throws kCancelled.
class PLC_API BatchQueue {
 public:
  // Holds up to `capacity` batches. With 0, each Push waits until its batch is taken.
  explicit BatchQueue(int64_t capacity);

  // Waits for room. False if the queue or its reader has been closed: time to stop producing.
  bool Push(Batch batch, const Poll& poll = {});

  // The reader ends after the batches pushed so far.
  void Close();
  // The reader throws `error` after the batches pushed so far.
  void Fail(const std::exception_ptr& error);

 private:
  friend class Reader;
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

// How far a pass has come.
struct ReaderPosition {
  // Those that were taken from the reader. Batches that are only prepared ahead do not count.
  int64_t batches = 0;
  // Describes the dataset's files and the options that decide its batches. Empty for a BatchQueue.
  std::string order = {};
};

// One pass over some batches. A handle: copies share the position, and dropping the last one
// stops the threads behind it. One thread reads at a time; any thread may Close.
class PLC_API Reader {
 public:
  // Yields what is pushed to `queue`, which can have only one reader.
  Reader(std::vector<std::string> names, const BatchQueue& queue);

  // The variables that the tensors of a batch are for.
  const std::vector<std::string>& names() const;

  // Replaces `batch` with the next one, reusing its memory. False at the end. A producer's error
  // is thrown after the batches that came before it, and again by every later call.
  bool Next(Batch& batch, const Poll& poll = {});

  ReaderPosition position() const;
  // Drops batches until it is at `position`, which another pass gave. An Error if the data ends
  // first, or if that pass had another `order`; an empty one is not compared.
  void Seek(const ReaderPosition& position, const Poll& poll = {});

  // From now on, a thread prepares the next batch while the caller uses this one. The order does
  // not change, and a second call does nothing.
  void DoubleBuffer();

  // Reports how long batches take to prepare, and to wait for. Null ends that. Only the thread that
  // reads may call it, and an executor does.
  void SetProfiler(const std::shared_ptr<Profiler>& profiler);

  // Ends the pass and releases its threads and files. A Next that is waiting returns false.
  void Close();

  // For the library's own use.
  Reader(std::vector<std::string> names, std::shared_ptr<BatchSource> source,
         std::string order = {});

 private:
  friend struct ReaderPeek;
  std::shared_ptr<const Batch> Peek(size_t skipped);
  std::shared_ptr<const Batch> last_peeked() const;

  struct Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace plc
