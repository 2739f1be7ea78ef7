#include "framework/reader/length_buckets.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <optional>
#include <tuple>
#include <utility>

#include "framework/reader/record_file.h"
#include "framework/reader/shuffle.h"

namespace plc {
namespace {

struct Pair {
  std::span<const uint32_t> source;
  std::span<const uint32_t> target;

  // With the id that ends or begins it.
  int64_t length() const { return std::max(std::ssize(source), std::ssize(target)) + 1; }
};

class LengthBuckets final : public BatchSource {
 public:
  LengthBuckets(std::vector<std::filesystem::path> files, CorpusReadOptions options, uint64_t key)
      : files_(std::move(files)), options_(std::move(options)), key_(key) {}

  bool Next(Batch& batch, const Poll& poll) override {
    while (!failure_ && next_batch_ == batches_.size()) {
      if (is_cancelled_) return false;
      if (poll) poll();
      try {
        if (!ReadWindow()) return false;
        CutWindow();
      } catch (...) {
        failure_ = std::current_exception();
      }
    }
    if (failure_) std::rethrow_exception(failure_);
    Fill(batches_[next_batch_], batch);
    ++next_batch_;
    return true;
  }

  void Cancel() override { is_cancelled_ = true; }

 private:
  // A window ends with the block that fills it.
  bool ReadWindow() {
    sentences_.ids.clear();
    sentences_.starts.resize(1);
    while (std::cmp_less(sentences_.pairs(), options_.window)) {
      if (file_ && file_->ReadBlock(sentences_)) continue;
      if (next_file_ == files_.size()) break;
      file_.emplace(files_[next_file_++]);
    }
    return sentences_.pairs() > 0;
  }

  void CutWindow() {
    pairs_.clear();
    for (size_t i = 0; i < sentences_.pairs(); ++i) {
      Pair pair{sentences_[2 * i], sentences_[2 * i + 1]};
      if (options_.reverse) std::swap(pair.source, pair.target);
      if (options_.max_length == 0 || pair.length() <= options_.max_length) pairs_.push_back(pair);
    }
    if (options_.shuffle) Shuffle(pairs_.begin(), pairs_.end(), RandomBits(key_, draws_++));
    std::ranges::stable_sort(
        pairs_, {}, [](const Pair& pair) { return std::tuple(pair.length(), pair.target.size()); });
    batches_.clear();
    next_batch_ = 0;
    size_t first = 0;
    for (size_t i = 1; i <= pairs_.size(); ++i) {
      if (i < pairs_.size() && std::cmp_less(i - first, RowsFor(pairs_[i].length()))) continue;
      batches_.emplace_back(pairs_.data() + first, i - first);
      first = i;
    }
    if (options_.shuffle) Shuffle(batches_.begin(), batches_.end(), RandomBits(key_, draws_++));
  }

  // Of all ranks together.
  int64_t RowsFor(int64_t length) const {
    return std::max<int64_t>(options_.batch_tokens / length, 1) * options_.ranks;
  }

  void Fill(std::span<const Pair> pairs, Batch& batch) const {
    int64_t source_length = 1;
    int64_t target_length = 1;
    for (const Pair& pair : pairs) {
      source_length = std::max(source_length, std::ssize(pair.source) + 1);
      target_length = std::max(target_length, std::ssize(pair.target) + 1);
    }
    const int64_t rows = (std::ssize(pairs) - options_.rank + options_.ranks - 1) / options_.ranks;
    batch.resize(3);
    for (size_t i = 0; i < batch.size(); ++i) {
      batch[i].Resize(DType::kInt64, {rows, i == 0 ? source_length : target_length});
      std::ranges::fill(batch[i].values<int64_t>(), Corpus::kPadId);
      batch[i].offsets().clear();
    }
    for (int64_t row = 0; row < rows; ++row) {
      const Pair& pair = pairs[row * options_.ranks + options_.rank];
      const auto start = [&](Tensor& to) { return &to.values<int64_t>()[row * to.shape()[1]]; };
      *std::ranges::copy(pair.source, start(batch[0])).out = Corpus::kEndId;
      *start(batch[1]) = Corpus::kBeginId;
      std::ranges::copy(pair.target, start(batch[1]) + 1);
      *std::ranges::copy(pair.target, start(batch[2])).out = Corpus::kEndId;
    }
  }

  std::vector<std::filesystem::path> files_;
  CorpusReadOptions options_;
  uint64_t key_;
  uint64_t draws_ = 0;
  size_t next_file_ = 0;
  std::optional<RecordFile> file_;
  // The present window.
  Sentences sentences_;
  std::vector<Pair> pairs_;
  std::vector<std::span<const Pair>> batches_;
  size_t next_batch_ = 0;
  std::exception_ptr failure_;
  std::atomic<bool> is_cancelled_ = false;
};

}  // namespace

std::shared_ptr<BatchSource> BucketByLength(std::vector<std::filesystem::path> files,
                                            const CorpusReadOptions& options,
                                            uint64_t shuffle_key) {
  return std::make_shared<LengthBuckets>(std::move(files), options, shuffle_key);
}

}  // namespace plc
