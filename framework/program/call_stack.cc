#include "framework/program/call_stack.h"

#include "framework/base/error.h"

namespace plc {
namespace {

// A frame reads:  File "train.py", line 41, in main
constexpr std::string_view kBeforeFile = "  File \"";
constexpr std::string_view kBeforeLine = "\", line ";
constexpr std::string_view kBeforeFunction = ", in ";

// Paddle reaches its own functions through the `decorator` package too.
bool IsPaddles(std::string_view file) {
  for (const std::string_view part :
       {"-packages/paddle/", "-packages\\paddle\\", "/python/paddle/", "-packages/decorator",
        "-packages\\decorator", "<decorator-gen-"}) {
    if (file.find(part) != std::string_view::npos) return true;
  }
  return false;
}

}  // namespace

std::string SourceOfCallStack(const std::vector<std::string>& lines) {
  for (size_t i = lines.size(); i-- > 0;) {
    std::string_view frame = lines[i];
    if (!frame.starts_with(kBeforeFile)) continue;
    frame.remove_prefix(kBeforeFile.size());
    const size_t end = frame.rfind(kBeforeLine);
    if (end == std::string_view::npos) continue;
    const std::string_view file = frame.substr(0, end);
    if (lines.size() > 1 && IsPaddles(file)) continue;
    frame.remove_prefix(end + kBeforeLine.size());
    const std::string_view line = frame.substr(0, frame.find(kBeforeFunction));
    return line.empty() ? std::string(file) : StrCat(file, ':', line);
  }
  return {};
}

std::vector<std::string> CallStackOfSource(std::string_view source) {
  const size_t colon = source.find_last_not_of("0123456789");
  const bool has_line = colon != std::string_view::npos && source[colon] == ':';
  return {StrCat(kBeforeFile, has_line ? source.substr(0, colon) : source, kBeforeLine,
                 has_line ? source.substr(colon + 1) : "")};
}

}  // namespace plc
