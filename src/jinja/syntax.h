#pragma once

#include <optional>

#include "jinja/value.h"

namespace treadle::jinja {

enum class Operator : uint8_t {
  add,
  subtract,
  multiply,
  divide,
  floor_divide,
  remainder,
  power,
  concatenate,
  equal,
  unequal,
  less,
  less_or_equal,
  greater,
  greater_or_equal,
  in,
  not_in,
  logical_and,
  logical_or,
};

/// An expression.
struct Node {
  enum class Kind : uint8_t {
    literal,
    variable,
    captured,  ///< What the body of the statement rendered.
    list,
    tuple,
    object,  ///< Keys and values in turn.
    negate,
    logical_not,
    fold,         ///< The operators apply from left to right.
    chain,        ///< As Python reads `a < b < c`.
    conditional,  ///< The value, the condition, and perhaps the alternative.
    attribute,
    item,
    slice,
    call,  ///< Like the next two, it has its subject, then positional arguments, then those of `keywords`.
    filter,
    test,
  };

  Kind kind = Kind::literal;
  int line = 0;
  Value value;  ///< A literal, or the name of a variable, attribute, filter or test.
  std::vector<Node> operands;
  std::vector<Operator> operators;
  List keywords;
};

struct Statement;
using Body = std::vector<Statement>;

struct Statement {
  enum class Kind : uint8_t {
    text,
    print,   ///< Its expression. With a body, it is a `filter` block.
    branch,  ///< A body for each condition, and perhaps one more.
    loop,    ///< The target, the items and perhaps a condition; the body and perhaps its `else`.
    assign,  ///< The target and the value, which may use a body.
    scope,   ///< Targets and values in turn, for its body.
    macro,
    call,  ///< Its body becomes `caller`.
    leave_loop,
    next_round,
  };
  struct Parameter {
    Value name;
    std::optional<Node> fallback;
  };

  Kind kind = Kind::text;
  int line = 0;
  std::string text;  ///< Or a macro's name.
  std::vector<Node> expressions;
  std::vector<Body> bodies;
  std::vector<Parameter> parameters;
};

}  // namespace treadle::jinja
