// Converts between an op's source line and the Python traceback in which Paddle stores it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace plc {

// "file:line" of the innermost frame outside Paddle's own package; empty if there is none.
std::string SourceOfCallStack(const std::vector<std::string>& lines);

// A traceback of one frame, from which SourceOfCallStack gives `source` back.
std::vector<std::string> CallStackOfSource(std::string_view source);

}  // namespace plc
