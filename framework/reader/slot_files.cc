#include "framework/reader/slot_files.h"

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "framework/base/error.h"
#include "framework/reader/line_chunker.h"
#include "framework/reader/pipe_command.h"
#include "framework/reader/slot_parser.h"
#include "framework/reader/wait.h"

namespace plc {
namespace {

// Takes its place in the order when a thread starts to read it, and is filled in by that thread.
struct Chunk {
  bool ready = false;
  size_t cost = 0;  // Counts against the lookahead.
  ParsedLines parsed;
  std::exception_ptr error;
};

// A file that has been started and not yet consumed.
struct File {
  const std::string& path;
  std::unique_ptr<LineChunker> chunker = {};  // Only the thread that set `busy` may touch it.
  bool busy = false;
  bool ended = false;
  std::deque<Chunk> chunks = {};
  size_t cost = 0;  // Of `chunks`.
  int64_t lines_consumed = 0;
};

class SlotFileReader final : public BlockSource {
 public:
  explicit SlotFileReader(SlotFiles spec) : spec_(std::move(spec)) {}
  ~SlotFileReader() override { Cancel(); }

  // Apart from the constructor, so that if a thread cannot start, the destructor stops the others.
  void Start() {
    for (int i = 0; i < spec_.threads; ++i) threads_.emplace_back([this] { Work(); });
  }

  SharedBlock Next(const Poll& poll) override {
    std::unique_lock lock(mutex_);
    while (true) {
      WaitUntil(chunk_ready_, lock, poll, [&] { return stopped_ || Finished() || FrontIsReady(); });
      if (error_) std::rethrow_exception(error_);
      if (stopped_ || Finished()) return nullptr;
      SampleBlock samples = TakeFront();
      if (!samples.starts.empty()) return std::make_shared<SampleBlock>(std::move(samples));
    }
  }

  void Cancel() override {
    const std::lock_guard lock(mutex_);
    Stop(nullptr);
  }

 private:
  // These need `mutex_`.

  bool Finished() const { return files_.empty() && started_ == spec_.paths.size(); }

  bool FrontIsReady() const {
    return !files_.empty() && !files_.front().chunks.empty() && files_.front().chunks.front().ready;
  }

  void Stop(const std::exception_ptr& error) {
    if (std::exchange(stopped_, true)) return;
    error_ = error;
    cancellation_.Cancel();
    chunk_ready_.notify_all();
    work_ready_.notify_all();
  }

  SampleBlock TakeFront() {
    File& file = files_.front();
    Chunk chunk = std::move(file.chunks.front());
    file.chunks.pop_front();
    file.cost -= chunk.cost;
    cost_ -= chunk.cost;
    file.lines_consumed += chunk.parsed.lines;
    if (chunk.error) {
      Stop(chunk.error);
    } else if (!chunk.parsed.problem.empty()) {
      Stop(std::make_exception_ptr(
          Error(ErrorCode::kBadData,
                StrCat(file.path, ":", file.lines_consumed + 1,
                       spec_.pipe_command.empty() ? "" : " (in the output of pipe_command)", ": ",
                       chunk.parsed.problem))));
    } else if (file.ended && file.chunks.empty()) {
      files_.pop_front();
    }
    work_ready_.notify_all();
    return std::move(chunk.parsed.samples);
  }

  // The earliest file that a thread may read now, if any. No more files are open than there are
  // threads, so slow later files can never take every thread from the first.
  File* FindWork() {
    const bool may_look_ahead = cost_ / spec_.threads < spec_.lookahead_bytes;
    for (File* file : open_) {
      const bool has_room =
          file == &files_.front() ? file->cost / spec_.threads < 4 * kChunkBytes : may_look_ahead;
      if (has_room && !file->busy) return file;
    }
    if (started_ == spec_.paths.size() || open_.size() == spec_.threads) return nullptr;
    if (!files_.empty() && !may_look_ahead) return nullptr;
    return open_.emplace_back(&files_.emplace_back(File{spec_.paths[started_++]}));
  }

  // These run on the threads.

  void Work() {
    try {
      SlotParser parser(spec_.slots);
      std::vector<char> buffer;
      while (ReadChunk(parser, buffer)) {
      }
    } catch (...) {
      const std::lock_guard lock(mutex_);
      Stop(std::current_exception());
    }
  }

  // False when there will be no more to do.
  bool ReadChunk(SlotParser& parser, std::vector<char>& buffer) {
    std::unique_lock lock(mutex_);
    File* file = nullptr;
    work_ready_.wait(lock, [&] {
      return stopped_ || (file = FindWork()) != nullptr ||
             (open_.empty() && started_ == spec_.paths.size());
    });
    if (file == nullptr) return false;
    file->busy = true;
    Chunk& place = file->chunks.emplace_back();
    lock.unlock();

    Chunk chunk;
    const std::string_view text = ReadText(*file, buffer, chunk);
    chunk.cost = text.size() + sizeof(Chunk);

    lock.lock();
    file->busy = false;
    file->ended = text.empty();
    if (file->ended) std::erase(open_, file);
    file->cost += chunk.cost;
    cost_ += chunk.cost;
    lock.unlock();
    work_ready_.notify_all();

    if (!text.empty()) chunk.parsed = parser.Parse(text);
    chunk.ready = true;

    lock.lock();
    place = std::move(chunk);
    lock.unlock();
    chunk_ready_.notify_one();
    return true;
  }

  // Empty when the file has ended. If it has ended badly, `chunk` says how.
  std::string_view ReadText(File& file, std::vector<char>& buffer, Chunk& chunk) {
    try {
      if (!file.chunker) {
        file.chunker = std::make_unique<LineChunker>(
            spec_.pipe_command.empty()
                ? OpenFile(file.path, cancellation_)
                : OpenThroughCommand(file.path, spec_.pipe_command, cancellation_));
      }
      if (const std::string_view text = file.chunker->Next(buffer); !text.empty()) return text;
      if (file.chunker->line_too_long()) {
        chunk.parsed.problem =
            StrCat("the line is over the limit of ", kMaxLineBytes >> 20, " MiB");
      }
    } catch (...) {
      chunk.error = std::current_exception();
    }
    file.chunker.reset();
    return {};
  }

  const SlotFiles spec_;
  Cancellation cancellation_;

  std::mutex mutex_;
  std::condition_variable work_ready_;
  std::condition_variable chunk_ready_;
  std::deque<File> files_;
  std::vector<File*> open_;  // Those of `files_` that have not ended.
  size_t started_ = 0;       // How many paths have become files.
  size_t cost_ = 0;          // Of all `files_`.
  bool stopped_ = false;
  std::exception_ptr error_;

  std::vector<std::jthread>
      threads_;  // Last, so that they are joined before the rest is destroyed.
};

}  // namespace

std::unique_ptr<BlockSource> ReadSlotFiles(SlotFiles files) {
  auto reader = std::make_unique<SlotFileReader>(std::move(files));
  reader->Start();
  return reader;
}

}  // namespace plc
