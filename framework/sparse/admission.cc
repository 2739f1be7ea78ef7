#include "framework/sparse/admission.h"

#include <charconv>

#include "framework/base/error.h"

namespace plc {
namespace {

template <typename T>
bool ParseNumber(std::string_view text, T& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

}  // namespace

Admission Admission::Parse(std::string_view entry) {
  if (entry.empty() || entry == "none") return {};
  const size_t colon = entry.find(':');
  const std::string_view name = entry.substr(0, colon);
  const std::string_view rest = colon == std::string_view::npos ? "" : entry.substr(colon + 1);
  Admission policy;
  if (name == "count_filter_entry") {
    policy.kind = kCount;
    Require(ParseNumber(rest, policy.count) && policy.count >= 0 && policy.count <= kMaxCount,
            "the entry '", entry, "' needs a count from 0 to ", kMaxCount);
  } else if (name == "probability_entry") {
    policy.kind = kProbability;
    Require(
        ParseNumber(rest, policy.probability) && policy.probability > 0 && policy.probability < 1,
        "the entry '", entry, "' needs a probability above 0 and below 1");
  } else if (name == "show_click_entry") {
    policy.kind = kShowClick;
    const size_t middle = rest.find(':');
    Require(middle != std::string_view::npos && middle > 0 && middle + 1 < rest.size(),
            "the entry '", entry, "' needs two variable names, as in show_click_entry:show:click");
    policy.show = rest.substr(0, middle);
    policy.click = rest.substr(middle + 1);
  } else {
    Fail(ErrorCode::kInvalidArgument, "the entry '", entry,
         "' is not one of none, count_filter_entry, probability_entry and show_click_entry");
  }
  return policy;
}

}  // namespace plc
