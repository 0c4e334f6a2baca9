#pragma once

#include <map>
#include <span>
#include <string_view>

#include "onnx/datum.h"

namespace treadle::onnx {

struct Attribute;
struct Node;

/// Thrown, and caught by the trace, when an operator needs elements that only a run can give. The trace ends there,
/// and the next one starts with the same node and the answer.
struct Question {
  int ordinal;
  Value value;
};

/// By the ordinal of their questions.
using Answers = std::map<int, Value>;

/// One node, as its operator sees it. A missing input or attribute, or one of the wrong kind, throws.
class Call {
 public:
  Call(const Node& node, int64_t opset, std::vector<Datum> inputs, const Answers* answers = nullptr, Value entropy = {})
      : node_(&node), opset_(opset), inputs_(std::move(inputs)), answers_(answers), entropy_(std::move(entropy)) {}

  /// The version of the operator's domain.
  int64_t opset() const { return opset_; }

  size_t input_count() const { return inputs_.size(); }
  bool has(size_t position) const {
    return position < inputs_.size() && inputs_[position].kind != Datum::Kind::nothing;
  }
  const Datum& datum(size_t position) const;
  Value input(size_t position) const;
  /// Empty if it is omitted.
  Value optional_input(size_t position) const { return has(position) ? input(position) : Value(); }
  /// At least one.
  std::vector<Value> inputs() const;
  std::vector<Value> sequence(size_t position) const;

  size_t output_count() const;
  bool wants(size_t output) const;

  bool has_attribute(std::string_view name) const { return find(name) != nullptr; }
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {}) const;
  bool flag(std::string_view name, bool fallback = false) const { return integer(name, fallback) != 0; }
  double real(std::string_view name, std::optional<double> fallback = {}) const;
  std::string_view text(std::string_view name, std::optional<std::string_view> fallback = {}) const;
  DType dtype(std::string_view name, std::optional<DType> fallback = {}) const;
  Datum tensor(std::string_view name) const;
  /// The position of the attribute's text among `choices`. The first is the default.
  size_t choice(std::string_view name, std::initializer_list<std::string_view> choices) const;
  /// A missing list is empty.
  Integers integers(std::string_view name) const;
  std::vector<double> reals(std::string_view name) const;
  std::vector<std::string_view> texts(std::string_view name) const;

  // These read a tensor on the host. If it depends on the data of the model's inputs, the plan is split here.

  /// Integers or booleans, as expressions in the sizes.
  std::vector<Expr> sizes(const Value& value);
  Expr size(const Value& value);
  /// These pin the elements: other values will need another plan.
  Integers fixed(const Value& value);
  int64_t fixed_scalar(const Value& value) { return hints().fix(size(value)); }
  std::vector<double> numbers(const Value& value);

  /// A list that was an attribute in older opsets, and is an input in newer ones. Nothing if it is neither.
  std::optional<std::vector<Expr>> sizes_from(std::string_view attribute, size_t position);
  std::optional<Integers> fixed_from(std::string_view attribute, size_t position);

  /// What the host has found for this node, if the last trace ended here. Else it is null or empty.
  const Answers* answers() const { return answers_; }
  /// A random key that differs in every run and iteration. Only for an operator that `needs_entropy`.
  const Value& entropy() const { return entropy_; }

 private:
  const Attribute* find(std::string_view name) const;
  template <class Content>
  Content attribute(std::string_view name, std::optional<Content> fallback, std::string_view kind) const;
  Value on_host(const Value& value);

  const Node* node_;
  int64_t opset_;
  std::vector<Datum> inputs_;
  const Answers* answers_;
  Value entropy_;
  int questions_ = 0;
};

}  // namespace treadle::onnx
