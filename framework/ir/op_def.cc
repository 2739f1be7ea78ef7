#include "framework/ir/op_def.h"

#include "framework/base/error.h"
#include "framework/ir/graph.h"

namespace plc {

std::string ShapeContext::Describe(int input) const {
  return StrCat(Label(*node.inputs[input]), " is ", dtype(input), ' ', shape(input));
}

void ShapeContext::Expect(bool holds, int a, int b, std::string_view rule) const {
  if (holds) return;
  throw Error(ErrorCode::kInvalidArgument, StrCat(Describe(a), " but ", Describe(b), "; ", rule),
              {.variable = node.inputs[b]->name});
}

void ShapeContext::Expect(bool holds, int input, std::string_view rule) const {
  if (holds) return;
  throw Error(ErrorCode::kInvalidArgument, StrCat(Describe(input), "; ", rule),
              {.variable = node.inputs[input]->name});
}

void ShapeContext::ExpectFloats(int first, int last) const {
  Expect(dtype(first) == DType::kFloat32 || dtype(first) == DType::kFloat64, first,
         "it must be float32 or float64");
  for (int i = first + 1; i < last; ++i) {
    Expect(dtype(i) == dtype(first), first, i, "the dtypes must match");
  }
}

}  // namespace plc
