#include "paddle_lite_core/corpus.h"

#include <utility>
#include <vector>

#include "framework/base/error.h"
#include "framework/program/file_errors.h"
#include "framework/reader/length_buckets.h"
#include "framework/reader/record_file.h"
#include "framework/reader/shuffle.h"

namespace plc {
namespace {

std::filesystem::path PathOf(const std::filesystem::path& folder, uint32_t file) {
  constexpr size_t kDigits = 5;
  std::string number = StrCat(file);
  if (number.size() < kDigits) number.insert(0, kDigits - number.size(), '0');
  return folder / StrCat("part-", number, ".plcpairs");
}

}  // namespace

struct Corpus::Impl {
  RecordHeader whole;  // With the pairs of all files.
  std::vector<std::filesystem::path> files = {};
};

Corpus::Corpus(const std::filesystem::path& folder) {
  Impl corpus{RecordFile(PathOf(folder, 0)).header()};
  corpus.whole.pairs = 0;
  for (uint32_t file = 0; file < corpus.whole.files; ++file) {
    const std::filesystem::path& path = corpus.files.emplace_back(PathOf(folder, file));
    const RecordHeader header = RecordFile(path).header();
    if (header.file != file || header.files != corpus.whole.files ||
        header.identity != corpus.whole.identity || header.vocabulary != corpus.whole.vocabulary) {
      Fail(ErrorCode::kBadData, Quoted(path.native()),
           " is of another corpus than the first file, or has been renamed");
    }
    corpus.whole.pairs += header.pairs;
  }
  impl_ = std::make_shared<const Impl>(std::move(corpus));
}

int64_t Corpus::pairs() const { return static_cast<int64_t>(impl_->whole.pairs); }

int64_t Corpus::vocabulary_size() const { return impl_->whole.vocabulary; }

Reader Corpus::Read(const CorpusReadOptions& options) const {
  constexpr int64_t kMostTokens = int64_t{1} << 31;
  Require(options.batch_tokens >= 1 && options.batch_tokens <= kMostTokens,
          "batch_tokens must be from 1 to ", kMostTokens, ", not ", options.batch_tokens);
  Require(options.max_length >= 0, "max_length must be 0 or more, not ", options.max_length);
  Require(options.window >= 1, "window must be 1 or more, not ", options.window);
  Require(options.rank >= 0 && options.rank < options.ranks, "there is no rank ", options.rank,
          " among ", options.ranks);
  const uint64_t key = RandomBits(Mix(options.seed), options.epoch);
  std::vector<std::filesystem::path> files = impl_->files;
  // Checkpoints keep this text, so it must not change. It is the same on every rank.
  std::string order =
      StrCat("the corpus ", impl_->whole.identity, options.reverse ? ", reversed," : "",
             " in batches of ", options.batch_tokens, " tokens for ", options.ranks,
             " rank(s), from windows of ", options.window, " with max_length ", options.max_length);
  if (options.shuffle) {
    Shuffle(files.begin(), files.end(), RandomBits(key, 1));
    order += StrCat(", shuffled by seed ", options.seed, " for epoch ", options.epoch);
  }
  return {{options.source, options.target, options.label},
          BucketByLength(std::move(files), options, RandomBits(key, 0)),
          std::move(order)};
}

}  // namespace plc
