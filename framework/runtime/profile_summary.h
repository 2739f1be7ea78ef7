// A profile as text.
#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "paddle_lite_core/profiler.h"

namespace plc {

std::string_view NameOf(Activity activity);

void SortRows(std::vector<ProfileRow>& rows, SummaryOptions::Order order);

// `loop` is the time from the start of the first step, or wait for input, to the end of the last.
std::string Summarize(std::vector<ProfileRow> rows, std::chrono::nanoseconds loop,
                      const SummaryOptions& options);

}  // namespace plc
