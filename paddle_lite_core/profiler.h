// Where the time of training goes: a table by op, and a trace for Perfetto.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "paddle_lite_core/export.h"

namespace plc {

enum class Activity {
  kStep,           // The whole of one.
  kCompiling,      // Before a program's first step.
  kCompute,        // A kernel.
  kCommunication,  // With other replicas, ranks or servers.
  kCopy,           // Of feeds and fetches.
  kReading,        // A reader's thread prepares a batch.
  kWaiting,        // For the next batch.
  kUser,           // Whatever the caller has named.
};

// What a span of time was spent on. The texts are copied when it is added.
struct SpanLabel {
  Activity activity = Activity::kUser;
  std::string_view name = {};    // For a kernel, its primitive.
  std::string_view op = {};      // The Paddle op that it, or its gradient, comes from.
  std::string_view source = {};  // "file:line" of the code that added that op.
  int replica = 0;
};

// All spans of one label, on any replica.
struct ProfileRow {
  Activity activity = Activity::kUser;
  std::string name = {};
  std::string op = {};
  std::string source = {};
  int64_t calls = 0;
  std::chrono::nanoseconds total = {};
  std::chrono::nanoseconds least = {};
  std::chrono::nanoseconds most = {};
};

struct SummaryOptions {
  enum class Order { kTotal, kAverage, kMost, kLeast, kCalls };  // The largest first.
  Order order = Order::kTotal;
  int64_t rows = 30;                                             // The others are summed up in one.
  std::chrono::nanoseconds unit = std::chrono::milliseconds(1);  // 1 s, 1 ms, 1 us or 1 ns.
};

// Collects spans of time; see Executor::SetProfiler. Safe to use from any thread.
class PLC_API Profiler {
 public:
  using Clock = std::chrono::steady_clock;

  // The trace keeps the first `trace_spans` spans, at 24 bytes each. The table counts all.
  explicit Profiler(int64_t trace_spans = int64_t{1} << 20);
  ~Profiler();

  // A span of the calling thread. It is lost if there is no memory for it.
  void Add(const SpanLabel& label, Clock::time_point begin, Clock::time_point end) noexcept;

  // The largest total first.
  std::vector<ProfileRow> Rows() const;
  // How the time divides, whether training waited for input, and the table.
  std::string Summary(const SummaryOptions& options = {}) const;
  // In Chrome's JSON format, which ui.perfetto.dev opens.
  void SaveTrace(const std::filesystem::path& path) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

// Adds its own lifetime to a profiler, unless that is null. The label's texts must outlive it.
class ProfiledSpan {
 public:
  ProfiledSpan(Profiler* profiler, const SpanLabel& label) : profiler_(profiler), label_(label) {
    if (profiler_ != nullptr) begin_ = Profiler::Clock::now();
  }
  ProfiledSpan(const ProfiledSpan&) = delete;
  ProfiledSpan& operator=(const ProfiledSpan&) = delete;
  ~ProfiledSpan() {
    if (profiler_ != nullptr) profiler_->Add(label_, begin_, Profiler::Clock::now());
  }

 private:
  Profiler* profiler_;
  SpanLabel label_;
  Profiler::Clock::time_point begin_;
};

}  // namespace plc
