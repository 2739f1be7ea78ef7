// Saves and loads training state and inference models. docs/files.md describes the files.
//
// `prefix` is the files' common path, such as "checkpoints/model". A save holds the state between
// two steps: while it writes, training on the scope waits and prediction goes on. It replaces the
// previous save atomically and durably. A load changes the scope wholly or, after an Error, not at
// all. Any thread or process may save or load at any time.
#pragma once

#include <string>
#include <vector>

#include "paddle_lite_core/export.h"
#include "paddle_lite_core/program.h"
#include "paddle_lite_core/scope.h"

namespace plc {

// Writes `program`, the value of each of its persistable variables (parameters, optimizer state
// and tables) and the scope's random state. Missing folders are created.
PLC_API void Save(const Program& program, const Scope& scope, const std::string& prefix);

// Sets every persistable variable of `program`, so no startup program needs to run, and the random
// state if it was saved. Other saved variables are skipped. One Error lists every mismatch.
PLC_API void Load(const Program& program, Scope& scope, const std::string& prefix);

struct InferenceModel {
  Program program = {};
  std::vector<std::string> feeds = {};
  std::vector<std::string> fetches = {};
};

// Writes the ops of `model.program` that compute the fetches from the feeds, in test mode, and the
// parameters and table rows that they read. The program may be a training program.
PLC_API void SaveInferenceModel(const InferenceModel& model, const Scope& scope,
                                const std::string& prefix);

// Reads a model that we or Paddle 2 saved, and puts its parameters and tables into `scope`.
// One Error lists every op in it that cannot be run.
PLC_API InferenceModel LoadInferenceModel(Scope& scope, const std::string& prefix);

}  // namespace plc
