#include "onnx/run/boundary.h"

#include <algorithm>

#include "base/format.h"
#include "graph/known.h"
#include "graph/primitives/leaves.h"

namespace treadle::onnx {
namespace {

constexpr int most_listed = 64;

void add_dimensions(Digest& digest, const std::vector<graph::Dimension>& dimensions) {
  digest.add(dimensions.size());
  for (const graph::Dimension& dimension : dimensions) {
    std::visit([&](const auto& content) { digest.add(dimension.index()).add(content); }, dimension);
  }
}

void add_item(Digest& digest, const Boundary::Item& item) {
  digest.add(item.index());
  if (const auto* passed = std::get_if<Boundary::Passed>(&item)) {
    digest.add(passed->parameter).add(passed->unpacked ? formatted("{}", *passed->unpacked) : "");
  } else if (const auto* listed = std::get_if<Boundary::Listed>(&item)) {
    add_dimensions(digest.add(to_string(listed->type)), listed->elements);
  } else {
    const auto& constant = std::get<Value>(item);
    const std::string_view bytes = constant.node().as<graph::Constant>()->bytes.view;
    digest.add(to_string(constant.type()));
    bytes.size() <= 8 * most_listed ? digest.add(bytes) : digest.add(reinterpret_cast<uintptr_t>(bytes.data()));
  }
}

bool has_changed(const Value& value, const Value& before) { return before && &value.node() != &before.node(); }

/// The elements of a short list of sizes. They travel as symbols, which cannot be negative.
std::optional<std::vector<Expr>> listed_elements(const Value& value, bool changed) {
  const bool holds_sizes =
      value.dtype() == DType::i64 || value.dtype() == DType::i32 || value.dtype() == DType::boolean;
  if (!holds_sizes || !(value.size() <= most_listed).always()) return std::nullopt;
  auto elements = graph::known_elements(value);
  const auto can_travel = [&](const Expr& element) {
    return (element.constant() && !changed) || hints().decide(within(element, INT32_MAX));
  };
  return elements && std::ranges::all_of(*elements, can_travel) ? elements : std::nullopt;
}

}  // namespace

Digest digest_of(const Boundary& boundary) {
  Digest digest = Digest().add(boundary.position).add(boundary.sizes.size());
  for (const Boundary::Variable& variable : boundary.variables) {
    digest.add(variable.slot).add(static_cast<uint64_t>(variable.kind)).add(variable.items.size());
    digest.add(static_cast<uint64_t>(variable.coded.value_or(DType::u8)));
    for (const Boundary::Item& item : variable.items) add_item(digest, item);
  }
  for (const graph::Parameter& parameter : boundary.parameters) {
    digest.add(static_cast<uint64_t>(parameter.dtype));
    if (parameter.dimensions) add_dimensions(digest, *parameter.dimensions);
  }
  return digest;
}

Value value_of(const Boundary::Item& item, std::optional<DType> coded, std::span<const Value> arguments,
               const sym::Substitution& sizes) {
  if (const auto* passed = std::get_if<Boundary::Passed>(&item)) {
    const Value& argument = arguments[passed->parameter];
    return passed->unpacked ? unpack_codes(argument, *coded, *passed->unpacked) : argument;
  }
  const auto* listed = std::get_if<Boundary::Listed>(&item);
  if (listed == nullptr) return std::get<Value>(item);
  std::vector<Expr> elements;
  for (const graph::Dimension& element : listed->elements) {
    const auto* name = std::get_if<std::string>(&element);
    elements.push_back(name != nullptr ? sizes.at(*name) : std::get<int64_t>(element));
  }
  return graph::from_known(listed->type, std::move(elements));
}

graph::Dimension EndingBuilder::dimension_for(const Expr& size, bool varies) {
  if (size.constant() && !varies) return *size.constant();
  // Sizes that are the same expression share a name. Constants that merely coincide do not.
  const auto same = size.constant() ? ending_.sizes.end() : std::ranges::find(ending_.sizes, size);
  if (same != ending_.sizes.end()) return ending_.next.sizes[same - ending_.sizes.begin()];
  ending_.sizes.push_back(size);
  return ending_.next.sizes.emplace_back(formatted("s{}", ending_.next.sizes.size()));
}

Ending::Source EndingBuilder::new_output(const Value& value) {
  outputs_.push_back(value);
  output_positions_.try_emplace(&value.node(), outputs_.size() - 1);
  return {false, outputs_.size() - 1};
}

Ending::Source EndingBuilder::source_of(const Value& value) {
  if (const auto* argument = value.node().as<graph::Argument>()) return {true, argument->position};
  const auto known = output_positions_.find(&value.node());
  return known != output_positions_.end() ? Ending::Source{false, known->second} : new_output(value);
}

Boundary::Passed EndingBuilder::pass(const Value& value, const Value& before, Ending::Source source) {
  std::vector<graph::Dimension> dimensions;
  for (int axis = 0; axis < value.rank(); ++axis) {
    const bool varies = before && (before.rank() != value.rank() || before.shape()[axis] != value.shape()[axis]);
    dimensions.push_back(dimension_for(value.shape()[axis], varies));
  }
  ending_.next.parameters.push_back({"intermediate", value.dtype(), std::move(dimensions)});
  ending_.arguments.push_back(std::move(source));
  return {ending_.arguments.size() - 1};
}

Boundary::Item EndingBuilder::item_for(const Value& value, const Value& before) {
  const bool changed = has_changed(value, before) && value.dtype() != DType::boolean;
  if (const auto elements = listed_elements(value, changed)) {
    Boundary::Listed listed{value.type()};
    for (const Expr& element : *elements) {
      listed.elements.push_back(value.dtype() == DType::boolean ? hints().fix(element)
                                                                : dimension_for(element, changed));
    }
    return listed;
  }
  if (value.node().as<graph::Constant>() != nullptr && !changed) return value;
  return pass(value, before, source_of(value));
}

void EndingBuilder::carry(Slot slot, const Datum& datum, const Datum* before) {
  Boundary::Variable variable{slot, datum.kind, datum.coded};
  const bool is_rows = datum.kind == Datum::Kind::rows || datum.kind == Datum::Kind::more_rows;
  for (size_t i = 0; i < datum.tensors.size(); ++i) {
    if (is_rows) {
      variable.kind = Datum::Kind::more_rows;
      ending_.rows.emplace_back(slot, source_of(datum.tensors[i]));
    } else {
      const bool has_past = before != nullptr && i < before->tensors.size();
      variable.items.push_back(item_for(datum.tensors[i], has_past ? before->tensors[i] : Value()));
    }
  }
  ending_.next.variables.push_back(std::move(variable));
}

void EndingBuilder::deliver(Slot slot, const Datum& datum) {
  Boundary::Variable variable{slot, datum.kind, datum.coded};
  const bool has_codes = datum.coded && is_coded(*datum.coded);
  for (const Value& value : datum.tensors) {
    const bool is_packed = has_codes && bit_width(*datum.coded) < 8;
    Ending::Source source = new_output(is_packed ? pack_codes(value, *datum.coded) : value);
    if (has_codes) source.stands_for = {*datum.coded, value.shape()};
    variable.items.emplace_back(Boundary::Passed{ending_.arguments.size()});
    ending_.arguments.push_back(std::move(source));
  }
  ending_.next.variables.push_back(std::move(variable));
}

}  // namespace treadle::onnx
