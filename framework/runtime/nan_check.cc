#include "framework/runtime/nan_check.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <string>
#include <unordered_set>
#include <vector>

#include "framework/base/error.h"
#include "framework/base/half.h"
#include "framework/base/shape.h"
#include "paddle_lite_core/non_finite.h"

namespace plc {
namespace {

struct BadNumbers {
  int64_t nans = 0;
  int64_t infinities = 0;
  int64_t first = -1;  // Its position.

  explicit operator bool() const { return first >= 0; }
};

template <typename Stored, typename Number = Stored>
BadNumbers Count(const void* data, int64_t elements) {
  BadNumbers bad;
  for (int64_t i = 0; i < elements; ++i) {
    const auto number = static_cast<Number>(static_cast<const Stored*>(data)[i]);
    if (std::isfinite(number)) continue;
    ++(std::isnan(number) ? bad.nans : bad.infinities);
    if (!bad) bad.first = i;
  }
  return bad;
}

BadNumbers Scan(const TensorRef& tensor, Stream& stream) {
  if (!IsFloat(tensor.dtype) || tensor.is_table || tensor.bytes() == 0) return {};
  const void* data = tensor.data;
  std::vector<std::byte> copy;
  if (stream.device() != nullptr) {
    copy.resize(tensor.bytes());
    stream.Read(copy.data(), data, copy.size());
    data = copy.data();
  }
  if (tensor.dtype == DType::kFloat16) return Count<Float16, float>(data, tensor.elements());
  if (tensor.dtype == DType::kBFloat16) return Count<BFloat16, float>(data, tensor.elements());
  return tensor.dtype == DType::kFloat32 ? Count<float>(data, tensor.elements())
                                         : Count<double>(data, tensor.elements());
}

// A node without an op only adapts a feed, and is not to blame for it.
bool IsChecked(const Value& value) {
  return !value.name.empty() && value.producer != nullptr && !value.producer->site->op.empty();
}

// The inputs of the graph that reach the node through no checked value. Only those can be bad.
std::vector<const Value*> UncheckedSources(const Node& node) {
  std::vector<const Value*> sources;
  std::unordered_set<const Value*> seen;
  for (Values open(node.inputs.rbegin(), node.inputs.rend()); !open.empty();) {
    const Value* value = open.back();
    open.pop_back();
    if (IsChecked(*value) || !seen.insert(value).second) continue;
    if (value->producer == nullptr) {
      sources.push_back(value);
    } else {
      open.insert(open.end(), value->producer->inputs.rbegin(), value->producer->inputs.rend());
    }
  }
  return sources;
}

// "'x' [2, 3] has 1 NaN and 2 infinities, the first at position 4".
std::string Describe(const Value& value, const TensorRef& tensor, const BadNumbers& bad) {
  std::vector<std::string> counts;
  if (bad.nans > 0) counts.push_back(StrCat(bad.nans, bad.nans == 1 ? " NaN" : " NaNs"));
  if (bad.infinities > 0)
    counts.push_back(StrCat(bad.infinities, bad.infinities == 1 ? " infinity" : " infinities"));
  return StrCat(Label(value), ' ', tensor.shape, " has ", StrJoin(counts, " and "),
                bad.nans + bad.infinities > 1 ? ", the first" : "", " at position ", bad.first);
}

[[noreturn]] void Report(const KernelContext& c, std::span<const TensorRef> values, int64_t step,
                         const Value& result, const BadNumbers& bad) {
  const auto error = [&](const Value& culprit, const std::string& what) {
    const ErrorSite site{c.node.site->op, culprit.name, c.node.site->source};
    return NonFiniteError(StrCat(site.op, site.source.empty() ? "" : " (" + site.source + ")",
                                 ": at step ", step, " on replica ", c.replica.rank, ", ", what),
                          site, {step, c.replica.rank, &culprit != &result});
  };
  const std::string found = Describe(result, values[result.id], bad);
  for (const Value* source : UncheckedSources(c.node)) {
    const TensorRef& input = values[source->id];
    if (input.is_table) {  // A lookup only copies.
      throw error(*source,
                  StrCat("an input was already bad: ", found, ", from the table ", Label(*source)));
    }
    if (const BadNumbers before = Scan(input, c.replica.stream))
      throw error(*source, "an input was already bad: " + Describe(*source, input, before));
  }
  const char* maker = result.name.ends_with("@GRAD") ? "its gradient" : "it";
  throw error(result, StrCat(maker, " made a bad value from finite inputs: ", found));
}

}  // namespace

void CheckResults(const KernelContext& context, std::span<const TensorRef> values, int64_t step) {
  if (context.replica.share == 0) return;  // Its mean over no rows is NaN, and counts for nothing.
  for (const Value* result : context.node.outputs) {
    if (!IsChecked(*result)) continue;
    if (const BadNumbers bad = Scan(values[result->id], context.replica.stream))
      Report(context, values, step, *result, bad);
  }
}

bool CheckNanInfFromEnvironment() {
  const char* setting = std::getenv("FLAGS_check_nan_inf");
  if (setting == nullptr) return false;
  std::string word = setting;
  for (char& letter : word) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  constexpr std::array kTrue = {"1", "t", "true", "y", "yes", "on"};
  constexpr std::array kFalse = {"", "0", "f", "false", "n", "no", "off"};
  if (std::ranges::count(kTrue, word) > 0) return true;
  Require(std::ranges::count(kFalse, word) > 0,
          "FLAGS_check_nan_inf must be 1, 0, true or false, not '", std::string_view(setting), "'");
  return false;
}

}  // namespace plc
