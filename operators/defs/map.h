// `map`: a short elementwise program over operands that broadcast to one shape.
#pragma once

#include <array>
#include <vector>

#include "framework/ir/builder.h"
#include "operators/defs/map_op.h"

namespace plc {

extern const OpDef kMap;

// Registers are numbered: the node's inputs first, then the result of each instruction.
struct MapProgram {
  struct Instruction {
    MapOp op;
    DType dtype;                  // Of the result.
    std::array<int, 3> operands;  // Unused ones repeat the first.
  };
  std::vector<Instruction> code;
  Ints results;  // The register of each output; no two are the same, and none is an input.

  static MapProgram From(const Attrs& attrs);
  Attrs ToAttrs() const;
};

// The producer of `value` if that is a map of the single instruction `op`, else null.
Node* FromMap(const Value* value, MapOp op);

// The shape that `a` and `b` broadcast to. False if there is none.
bool Broadcast(const Shape& a, const Shape& b, Shape& result);

Value* Apply(Builder& b, MapOp op, const Values& operands);
// Returns `x` if it already has the dtype.
Value* Cast(Builder& b, Value* x, DType dtype);

// A value with operators, for writing formulas. A number takes the dtype of the other operand.
class Expr {
 public:
  Expr(Builder& builder, Value* value) : builder_(&builder), value_(value) {}

  operator Value*() const { return value_; }
  Value* value() const { return value_; }

  // A scalar of this value's dtype.
  Expr Like(double number) const;
  Expr To(DType dtype) const { return {*builder_, Cast(*builder_, value_, dtype)}; }
  Expr Then(MapOp op) const { return {*builder_, Apply(*builder_, op, {value_})}; }
  Expr Then(MapOp op, Value* b) const { return {*builder_, Apply(*builder_, op, {value_, b})}; }
  Expr Then(MapOp op, double b) const { return Then(op, Like(b).value()); }
  // With this as the condition.
  Expr Select(Value* yes, Value* no) const {
    return {*builder_, Apply(*builder_, MapOp::kSelect, {value_, yes, no})};
  }
  // This where `condition` holds, and 0 elsewhere.
  Expr Where(Expr condition) const { return condition.Select(value_, Like(0)); }

  Expr operator-() const { return Then(MapOp::kNeg); }
  Expr operator+(auto b) const { return Then(MapOp::kAdd, b); }
  Expr operator-(auto b) const { return Then(MapOp::kSub, b); }
  Expr operator*(auto b) const { return Then(MapOp::kMul, b); }
  Expr operator/(auto b) const { return Then(MapOp::kDiv, b); }
  friend Expr operator-(double a, Expr b) { return b.Like(a) - b; }
  friend Expr operator/(double a, Expr b) { return b.Like(a) / b; }
  friend Expr operator<(Expr a, Expr b) { return a.Then(MapOp::kLess, b); }
  friend Expr operator<=(Expr a, Expr b) { return a.Then(MapOp::kLessEqual, b); }

 private:
  Builder* builder_;
  Value* value_;
};

}  // namespace plc
