#include "paddle_lite_core/profiler.h"

#include <unistd.h>

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <thread>
#include <tuple>

#include "framework/base/error.h"
#include "framework/base/json_text.h"
#include "framework/program/file_errors.h"
#include "framework/program/file_set.h"
#include "framework/runtime/profile_summary.h"

namespace plc {
namespace {

using std::chrono::nanoseconds;

// Spans of one lane nest. Those of the training loop share the first.
std::string LaneName(const SpanLabel& label) {
  switch (label.activity) {
    case Activity::kCompute:
      return StrCat("Compute, replica ", label.replica);
    case Activity::kCommunication:
      return StrCat("Communication, replica ", label.replica);
    case Activity::kCopy:
      return StrCat("Copies, replica ", label.replica);
    case Activity::kReading:
      return "Reader";
    case Activity::kUser:
      return "Script";
    default:
      return "Steps";
  }
}

std::string Microseconds(nanoseconds time) {
  return StrCat(static_cast<double>(time.count()) / 1000);
}

}  // namespace

struct Profiler::Impl {
  struct Span {
    uint32_t row;
    uint32_t lane;
    nanoseconds begin;
    nanoseconds length;
  };
  using Key = std::tuple<Activity, std::string_view, std::string_view, std::string_view>;

  uint32_t RowOf(const SpanLabel& label) {
    const auto found = row_numbers.find({label.activity, label.name, label.op, label.source});
    if (found != row_numbers.end()) return found->second;
    const ProfileRow& row = rows.emplace_back(ProfileRow{
        label.activity, std::string(label.name), std::string(label.op), std::string(label.source)});
    return row_numbers[{row.activity, row.name, row.op, row.source}] = rows.size() - 1;
  }

  void Add(const SpanLabel& label, Clock::time_point begin, Clock::time_point end) {
    const uint32_t number = RowOf(label);
    ProfileRow& row = rows[number];
    const nanoseconds length = end - begin;
    row.least = row.calls++ == 0 ? length : std::min(row.least, length);
    row.most = std::max(row.most, length);
    row.total += length;
    if (label.activity == Activity::kStep || label.activity == Activity::kWaiting) {
      first = std::min(first, begin);
      last = std::max(last, end);
    }
    if (std::ssize(spans) >= most_spans) {
      ++dropped;
      return;
    }
    const auto lane =
        lanes.try_emplace({LaneName(label), std::this_thread::get_id()}, lanes.size());
    spans.push_back({number, lane.first->second, begin.time_since_epoch(), length});
  }

  int64_t most_spans = 0;
  std::mutex mutex;
  std::deque<ProfileRow> rows;
  std::map<Key, uint32_t> row_numbers;  // The keys point into the rows.
  std::map<std::pair<std::string, std::thread::id>, uint32_t> lanes;
  std::deque<Span> spans;
  int64_t dropped = 0;
  // Of the training loop.
  Clock::time_point first = Clock::time_point::max();
  Clock::time_point last = Clock::time_point::min();
};

Profiler::Profiler(int64_t trace_spans) : impl_(std::make_unique<Impl>()) {
  Require(trace_spans >= 0, "a trace cannot keep ", trace_spans, " spans");
  impl_->most_spans = trace_spans;
}

Profiler::~Profiler() = default;

void Profiler::Add(const SpanLabel& label, Clock::time_point begin,
                   Clock::time_point end) noexcept {
  const std::lock_guard lock(impl_->mutex);
  try {
    impl_->Add(label, begin, end);
  } catch (...) {
    ++impl_->dropped;
  }
}

std::vector<ProfileRow> Profiler::Rows() const {
  const std::lock_guard lock(impl_->mutex);
  std::vector<ProfileRow> rows(impl_->rows.begin(), impl_->rows.end());
  SortRows(rows, SummaryOptions::Order::kTotal);
  return rows;
}

std::string Profiler::Summary(const SummaryOptions& options) const {
  const std::lock_guard lock(impl_->mutex);
  const nanoseconds loop = impl_->first < impl_->last ? impl_->last - impl_->first : nanoseconds();
  std::string text = Summarize({impl_->rows.begin(), impl_->rows.end()}, loop, options);
  if (impl_->dropped > 0) text += StrCat("The trace lacks the last ", impl_->dropped, " spans.\n");
  return text;
}

void Profiler::SaveTrace(const std::filesystem::path& path) const {
  const std::lock_guard lock(impl_->mutex);
  // The clock is the host's, so the traces of its processes can be laid side by side.
  const std::string process = StrCat(R"("pid":)", getpid());
  std::vector<std::string> openings;
  for (const ProfileRow& row : impl_->rows) {
    openings.push_back(StrCat(",\n", R"({"ph":"X",)", process, R"(,"name":)", JsonString(row.name),
                              R"(,"cat":")", NameOf(row.activity), R"(","args":{"op":)",
                              JsonString(row.op), R"(,"source":)", JsonString(row.source), '}'));
  }
  In(Quoted(path.native()), [&] {
    FileSetWriter writer(path);
    OutputFile& file = writer.Add("");
    file.WriteText(StrCat(R"({"traceEvents":[{"ph":"M",)", process,
                          R"(,"name":"process_name","args":{"name":"paddle_lite_core"}})"));
    for (const auto& [lane, number] : impl_->lanes) {
      file.WriteText(StrCat(",\n", R"({"ph":"M",)", process, R"(,"tid":)", number + 1,
                            R"(,"name":"thread_name","args":{"name":")", lane.first, R"("}})"));
    }
    for (const Impl::Span& span : impl_->spans) {
      file.WriteText(StrCat(openings[span.row], R"(,"tid":)", span.lane + 1, R"(,"ts":)",
                            Microseconds(span.begin), R"(,"dur":)", Microseconds(span.length),
                            '}'));
    }
    file.WriteText("]}\n");
    writer.Commit();
  });
}

}  // namespace plc
