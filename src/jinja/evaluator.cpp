#include "jinja/evaluator.h"

#include "base/error.h"
#include "jinja/access.h"
#include "jinja/builtins/builtins.h"
#include "jinja/operators.h"

namespace treadle::jinja {
namespace {

constexpr int max_recursion = 600;

/// The keywords `*` and `**` spread a list or an object over several arguments.
void add_keyword_argument(Runtime& runtime, const Value& keyword, const Value& value, Arguments& arguments) {
  if (keyword.string() == "*") {
    const Value items = runtime.admit(items_of(runtime, value));
    arguments.positional.insert(arguments.positional.end(), items.list().begin(), items.list().end());
  } else if (keyword.string() == "**") {
    runtime.admit(value);
    for (const auto& [name, member] : value.object()) arguments.named.set(name.string(), member);
  } else {
    arguments.named.set(keyword, value);
  }
}

}  // namespace

Evaluator::Step::Step(Evaluator& evaluator) : depth_(evaluator.depth_) {
  evaluator.runtime.spend(1 + depth_ / 32);
  require(depth_ < max_recursion, "calls and expressions nest more than {} deep; is a macro calling itself forever?",
          max_recursion);
  ++depth_;
}

Value Evaluator::evaluate(const Node& node) {
  const Step step(*this);
  switch (node.kind) {
    case Node::Kind::literal: return node.value;
    case Node::Kind::captured: return captured;
    case Node::Kind::variable: return variable(node.value.string());
    case Node::Kind::object: return object(node);
    case Node::Kind::fold: return fold(node);
    case Node::Kind::chain: return chain(node);
    case Node::Kind::call: return call(node);
    case Node::Kind::filter:
    case Node::Kind::test: return builtin(node);
    case Node::Kind::conditional:
      if (is_true(evaluate(node.operands[1]))) return evaluate(node.operands[0]);
      return node.operands.size() > 2 ? evaluate(node.operands[2]) : Value();
    default: return strict(node);
  }
}

/// What needs all of its operands.
Value Evaluator::strict(const Node& node) {
  List values = operands_of(node);
  line = node.line;
  switch (node.kind) {
    case Node::Kind::list: return runtime.admit(std::move(values));
    case Node::Kind::tuple: return runtime.admit(Value::tuple(std::move(values)));
    case Node::Kind::attribute: return attribute_of(runtime, values[0], node.value);
    case Node::Kind::item: return item_of(runtime, values[0], values[1]);
    case Node::Kind::slice: return slice_of(runtime, values[0], values[1], values[2], values[3]);
    case Node::Kind::negate:
      return values[0].is_real() ? -values[0].number() : apply_operator(runtime, Operator::subtract, 0, values[0]);
    case Node::Kind::logical_not:
      // JavaScript's `!` takes even an empty list as true.
      return !is_true(values[0]) && !(runtime.is_javascript() && (values[0].is_list() || values[0].is_object()));
    default: internal_error("an expression of no kind");
  }
}

List Evaluator::operands_of(const Node& node) {
  List values;
  values.reserve(node.operands.size());
  for (const Node& operand : node.operands) values.push_back(evaluate(operand));
  return values;
}

Arguments Evaluator::arguments_of(const Node& node) {
  Arguments arguments;
  const size_t first_named = node.operands.size() - node.keywords.size();
  for (size_t i = 1; i < node.operands.size(); ++i) {
    Value value = evaluate(node.operands[i]);
    runtime.spend_on_reading(value);
    if (i < first_named) {
      arguments.positional.push_back(std::move(value));
    } else {
      add_keyword_argument(runtime, node.keywords[i - first_named], value, arguments);
    }
  }
  return arguments;
}

Value Evaluator::variable(const std::string& name) const {
  runtime.spend(std::ssize(name) / 32);
  const Value* found = scope->find(name);
  if (found == nullptr) found = global_functions().find(name);
  return found != nullptr ? *found : Value::missing(name);
}

Value Evaluator::object(const Node& node) {
  const List values = operands_of(node);
  line = node.line;
  Object members;
  for (size_t i = 0; i < values.size(); i += 2) {
    runtime.spend_on_reading(values[i]);
    members.set(values[i], values[i + 1]);
  }
  return runtime.admit(std::move(members));
}

Value Evaluator::fold(const Node& node) {
  Value result = evaluate(node.operands[0]);
  for (size_t i = 0; i < node.operators.size(); ++i) {
    const Operator operation = node.operators[i];
    const bool is_logical = operation == Operator::logical_and || operation == Operator::logical_or;
    if (is_logical && is_true(result) == (operation == Operator::logical_or)) break;
    Value right = evaluate(node.operands[i + 1]);
    line = node.operands[i + 1].line;
    result = is_logical ? std::move(right) : apply_operator(runtime, operation, result, right);
  }
  return result;
}

Value Evaluator::chain(const Node& node) {
  Value left = evaluate(node.operands[0]);
  for (size_t i = 0; i < node.operators.size(); ++i) {
    Value right = evaluate(node.operands[i + 1]);
    line = node.operands[i + 1].line;
    if (!apply_operator(runtime, node.operators[i], left, right).boolean()) return false;
    left = std::move(right);
  }
  return true;
}

Value Evaluator::call(const Node& node, Object extra) {
  const Value function = evaluate(node.operands[0]);
  Arguments arguments = arguments_of(node);
  for (const auto& [name, value] : extra) arguments.named.set(name, value);
  line = node.line;
  return runtime.admit(function.callable()(runtime, arguments));
}

Value Evaluator::builtin(const Node& node) {
  const Value subject = evaluate(node.operands[0]);
  const Arguments arguments = arguments_of(node);
  line = node.line;
  if (node.kind == Node::Kind::test) return passes_test(runtime, node.value.string(), subject, arguments);
  return apply_filter(runtime, node.value.string(), subject, arguments);
}

}  // namespace treadle::jinja
