// Plain descriptions of a program's variables and ops, in Paddle's vocabulary.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "paddle_lite_core/tensor.h"

namespace plc {

enum class VarKind {
  kTensor,
  // Paddle's SELECTED_ROWS: a sparse table if the variable persists, else a sparse gradient.
  kSparseRows,
  kReader,
  kFeedList,
  kFetchList,
  kStepScopes,
  kTensorArray,
  kRaw,
};

struct VarSpec {
  std::string name = {};
  VarKind kind = VarKind::kTensor;
  DType dtype = DType::kFloat32;
  Shape shape = {};  // -1 where the size is not known until the program runs.
  int lod_level = 0;
  bool persistable = false;  // Lives in the Scope between runs.
  bool is_parameter = false;
  bool stop_gradient = false;
  bool check_feed = false;  // A feed must match `shape`.
};

// An attribute that names a block of the same program.
struct BlockRef {
  int index = 0;
  bool operator==(const BlockRef&) const = default;
};

// An attribute whose value is held by variables.
struct VarRefs {
  std::vector<std::string> names = {};
  bool is_list = false;
  bool operator==(const VarRefs&) const = default;
};

using Attribute = std::variant<bool, int32_t, int64_t, float, double, std::string,
                               std::vector<bool>, std::vector<int32_t>, std::vector<int64_t>,
                               std::vector<float>, std::vector<double>, std::vector<std::string>,
                               BlockRef, std::vector<BlockRef>, VarRefs>;

// Variable names by the op's slot name, such as "X" or "Out".
using Slots = std::map<std::string, std::vector<std::string>, std::less<>>;

struct OpSpec {
  std::string type = {};
  Slots inputs = {};
  Slots outputs = {};
  std::map<std::string, Attribute, std::less<>> attrs = {};
  std::string source = {};  // "file:line" of the code that added the op, for error messages.
};

}  // namespace plc
