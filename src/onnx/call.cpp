#include "onnx/call.h"

#include <algorithm>

#include "base/error.h"
#include "graph/function.h"
#include "graph/known.h"
#include "onnx/file/tensor_proto.h"
#include "onnx/tensors.h"

namespace treadle::onnx {

const Datum& Call::datum(size_t position) const {
  static const Datum nothing;
  return position < inputs_.size() ? inputs_[position] : nothing;
}

Value Call::input(size_t position) const {
  require(has(position), "input {} is missing", position);
  require(inputs_[position].kind == Datum::Kind::tensor, "input {} must be a tensor, got a sequence", position);
  return inputs_[position].tensors[0];
}

std::vector<Value> Call::inputs() const {
  std::vector<Value> values{input(0)};
  while (values.size() < inputs_.size()) values.push_back(input(values.size()));
  return values;
}

std::vector<Value> Call::sequence(size_t position) const {
  require(datum(position).kind == Datum::Kind::sequence, "input {} must be a sequence", position);
  return inputs_[position].tensors;
}

size_t Call::output_count() const { return node_->outputs.size(); }
bool Call::wants(size_t output) const { return output < output_count() && !node_->outputs[output].empty(); }

const Attribute* Call::find(std::string_view name) const {
  const auto found = std::ranges::find(node_->attributes, name, &Attribute::name);
  return found == node_->attributes.end() ? nullptr : &*found;
}

template <class Content>
Content Call::attribute(std::string_view name, std::optional<Content> fallback, std::string_view kind) const {
  const Attribute* found = find(name);
  require(found != nullptr || fallback.has_value(), "the attribute '{}' is missing", name);
  if (found == nullptr) return std::move(*fallback);
  require(std::holds_alternative<Content>(found->content), "the attribute '{}' must be {}", name, kind);
  return std::get<Content>(found->content);
}

int64_t Call::integer(std::string_view name, std::optional<int64_t> fallback) const {
  return attribute(name, fallback, "an integer");
}

double Call::real(std::string_view name, std::optional<double> fallback) const {
  const Attribute* found = find(name);
  // A node that was made from JSON cannot tell 1 from 1.0.
  if (found != nullptr && std::holds_alternative<int64_t>(found->content)) return static_cast<double>(integer(name));
  return fallback && found == nullptr ? *fallback : attribute<float>(name, {}, "a float");
}

std::string_view Call::text(std::string_view name, std::optional<std::string_view> fallback) const {
  return attribute(name, fallback, "a string");
}

DType Call::dtype(std::string_view name, std::optional<DType> fallback) const {
  return fallback && integer(name, 0) == 0 ? *fallback : dtype_from_code(integer(name));
}

Datum Call::tensor(std::string_view name) const {
  return constant_datum(*attribute<std::shared_ptr<const formats::Array>>(name, {}, "a tensor"));
}

size_t Call::choice(std::string_view name, std::initializer_list<std::string_view> choices) const {
  const std::string_view given = text(name, *choices.begin());
  const auto* found = std::ranges::find(choices, given);
  require(found != choices.end(), "the attribute '{}' must be one of {}, got '{}'", name, join(choices), given);
  return found - choices.begin();
}

Integers Call::integers(std::string_view name) const {
  return attribute<Integers>(name, Integers(), "a list of integers");
}

std::vector<double> Call::reals(std::string_view name) const {
  if (const Attribute* found = find(name); found != nullptr && std::holds_alternative<Integers>(found->content))
    return {std::get<Integers>(found->content).begin(), std::get<Integers>(found->content).end()};
  const auto values = attribute<std::vector<float>>(name, std::vector<float>(), "a list of floats");
  return {values.begin(), values.end()};
}

std::vector<std::string_view> Call::texts(std::string_view name) const {
  return attribute<std::vector<std::string_view>>(name, std::vector<std::string_view>(), "a list of strings");
}

Value Call::on_host(const Value& value) {
  constexpr int most_elements = 1 << 20;
  const int ordinal = questions_++;
  if (answers_ != nullptr && answers_->contains(ordinal)) {
    const Value& answer = answers_->at(ordinal);
    // Later nodes that read the same input then need not ask again.
    const auto* const asked = &value.node();
    for (Datum& input : inputs_) {
      if (input.kind == Datum::Kind::tensor && &input.tensors[0].node() == asked) input.tensors[0] = answer;
    }
    return answer;
  }
  require(hints().decide(value.size() <= most_elements), "a tensor of shape {} is too large to be a list of parameters",
          ops::describe(value.shape()));
  if (graph::known_elements(value)) return value;
  if (value.node().reads_arguments) throw Question{ordinal, value};
  return constant_datum(to_array(graph::evaluate_now(value))).tensors[0];
}

std::vector<Expr> Call::sizes(const Value& value) {
  require(is_integer(value.dtype()) || value.dtype() == DType::boolean, "expected integers, got {}", value.dtype());
  return *graph::known_elements(on_host(value));
}

Expr Call::size(const Value& value) {
  const std::vector<Expr> elements = sizes(value);
  require(elements.size() == 1, "expected one value, got {}", elements.size());
  return elements[0];
}

Integers Call::fixed(const Value& value) {
  Integers values;
  for (const Expr& element : sizes(value)) values.push_back(hints().fix(element));
  return values;
}

std::vector<double> Call::numbers(const Value& value) {
  const std::vector<Expr> elements = *graph::known_elements(on_host(value));
  std::vector<double> values;
  for (const Expr& element : elements)
    values.push_back(graph::from_known(value.dtype(), hints().fix(element)).to_double());
  return values;
}

std::optional<std::vector<Expr>> Call::sizes_from(std::string_view attribute, size_t position) {
  if (has(position)) return sizes(input(position));
  if (!has_attribute(attribute)) return std::nullopt;
  const Integers values = integers(attribute);
  return std::vector<Expr>(values.begin(), values.end());
}

std::optional<Integers> Call::fixed_from(std::string_view attribute, size_t position) {
  if (has(position)) return fixed(input(position));
  return has_attribute(attribute) ? std::optional(integers(attribute)) : std::nullopt;
}

}  // namespace treadle::onnx
