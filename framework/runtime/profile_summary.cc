#include "framework/runtime/profile_summary.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "framework/base/error.h"

namespace plc {
namespace {

using std::chrono::nanoseconds;
using Cells = std::array<std::string, 8>;

constexpr size_t kNumberColumns = 5;
// Below this share of the loop's time, the input is not worth a warning.
constexpr double kNotableShare = 0.1;

std::string Fixed(double number, int digits) {
  std::array<char, 64> text{};
  return {text.data(),
          std::to_chars(text.begin(), text.end(), number, std::chars_format::fixed, digits).ptr};
}

double Ratio(nanoseconds part, nanoseconds whole) {
  return whole.count() > 0 ? static_cast<double>(part.count()) / whole.count() : 0;
}

std::string Percent(nanoseconds part, nanoseconds whole) {
  return Fixed(100 * Ratio(part, whole), 1) + '%';
}

std::string_view NameOfUnit(nanoseconds unit) {
  int64_t count = 1;
  for (const std::string_view name : {"ns", "us", "ms", "s"}) {
    if (unit.count() == count) return name;
    count *= 1000;
  }
  Fail(ErrorCode::kInvalidArgument, "the unit must be 1 s, 1 ms, 1 us or 1 ns");
}

void Include(ProfileRow& sum, const ProfileRow& row) {
  sum.calls += row.calls;
  sum.total += row.total;
  sum.most = std::max(sum.most, row.most);
}

ProfileRow SumOf(const std::vector<ProfileRow>& rows, Activity activity) {
  ProfileRow sum;
  for (const ProfileRow& row : rows) {
    if (row.activity == activity) Include(sum, row);
  }
  return sum;
}

std::string Overview(const std::vector<ProfileRow>& rows, nanoseconds loop, nanoseconds unit) {
  const ProfileRow steps = SumOf(rows, Activity::kStep);
  if (steps.calls == 0) return "No step was taken.\n";
  const nanoseconds compiling = SumOf(rows, Activity::kCompiling).total;
  const nanoseconds waiting = SumOf(rows, Activity::kWaiting).total;
  const nanoseconds outside = std::max(loop - steps.total - waiting, nanoseconds());
  std::string text =
      StrCat(steps.calls, " step(s) in ", Fixed(Ratio(loop, unit), 3), ' ', NameOfUnit(unit), ": ",
             Percent(steps.total - compiling, loop), " running, ", Percent(compiling, loop),
             " compiling, ", Percent(waiting, loop), " waiting for input, ", Percent(outside, loop),
             " between steps.\n");
  if (Ratio(waiting, loop - compiling) >= kNotableShare)
    text += "Training is waiting for input. Give the reader more threads, or less to do.\n";
  if (Ratio(outside, loop - compiling) >= kNotableShare)
    text += "Training is waiting for the script. If that makes the batches, let a loader do so.\n";
  return text;
}

std::string Aligned(const std::vector<Cells>& lines) {
  std::array<size_t, std::tuple_size_v<Cells>> widths{};
  for (const Cells& line : lines) {
    for (size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], line[i].size());
  }
  std::string text;
  for (const Cells& line : lines) {
    for (size_t i = 0; i < widths.size(); ++i) {
      const std::string fill(widths[i] - line[i].size(), ' ');
      text += StrCat(i < kNumberColumns ? fill + line[i] : line[i] + fill, "  ");
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

// Each row's share is of `whole`.
std::string Table(std::vector<ProfileRow> rows, nanoseconds whole, const char* title,
                  const SummaryOptions& options) {
  if (rows.empty()) return {};
  SortRows(rows, options.order);
  if (std::ssize(rows) > options.rows) {
    ProfileRow rest{.name = StrCat(std::ssize(rows) - options.rows, " more")};
    for (; std::ssize(rows) > options.rows; rows.pop_back()) Include(rest, rows.back());
    rows.push_back(rest);
  }
  const auto time = [&](nanoseconds span) { return Fixed(Ratio(span, options.unit), 3); };
  std::vector<Cells> lines = {
      {"Share", StrCat("Total, ", NameOfUnit(options.unit)), "Calls", "Average", "Most", title}};
  for (const ProfileRow& row : rows) {
    lines.push_back({Percent(row.total, whole), time(row.total), StrCat(row.calls),
                     time(row.total / std::max<int64_t>(row.calls, 1)), time(row.most), row.name,
                     row.op, row.source});
    if (!row.op.empty()) std::tie(lines[0][6], lines[0][7]) = std::pair("Op", "Source");
  }
  return '\n' + Aligned(lines);
}

}  // namespace

std::string_view NameOf(Activity activity) {
  constexpr std::array<std::string_view, 8> kNames = {
      "step", "compiling", "compute", "communication", "copy", "reading", "waiting", "user"};
  return kNames[static_cast<size_t>(activity)];
}

void SortRows(std::vector<ProfileRow>& rows, SummaryOptions::Order order) {
  std::ranges::sort(rows, std::greater(), [order](const ProfileRow& row) {
    const std::array<int64_t, 5> keys = {row.total.count(),
                                         row.total.count() / std::max<int64_t>(row.calls, 1),
                                         row.most.count(), row.least.count(), row.calls};
    return keys[static_cast<size_t>(order)];
  });
}

std::string Summarize(std::vector<ProfileRow> rows, nanoseconds loop,
                      const SummaryOptions& options) {
  Require(options.rows >= 0, "a table cannot have ", options.rows, " rows");
  const std::string overview = Overview(rows, loop, options.unit);
  std::vector<ProfileRow> kernels;
  std::vector<ProfileRow> events;
  nanoseconds in_kernels{};
  for (ProfileRow& row : rows) {
    if (row.activity >= Activity::kCompute && row.activity <= Activity::kCopy) {
      in_kernels += row.total;
      kernels.push_back(std::move(row));
    } else if (row.activity == Activity::kReading || row.activity == Activity::kUser) {
      events.push_back(std::move(row));
    }
  }
  return overview + Table(std::move(kernels), in_kernels, "Kernel", options) +
         Table(std::move(events), loop, "Event", options);
}

}  // namespace plc
