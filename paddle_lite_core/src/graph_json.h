// A module as JSON, which python/paddle_lite_core/primitives.py reads.
#pragma once

#include <string>

#include "framework/ir/module.h"

namespace plc {

std::string ToJson(const Module& module);

}  // namespace plc
