// Sequences and optionals exist only in the trace: a plan sees their tensors one by one.

#include "onnx/operators/common.h"

namespace treadle::onnx {
namespace {

Results sequence_of(std::vector<Value> items) { return {Datum(Datum::Kind::sequence, std::move(items))}; }

/// Input `input`, counted from the start of `size` items. It may be `beyond` the last.
int64_t position_in(Call& call, size_t input, int64_t size, bool beyond = false) {
  const int64_t last = beyond ? size : size - 1;
  const int64_t position = call.has(input) ? call.fixed_scalar(call.input(input)) : last;
  require(position >= -size && position <= last, "position {} is out of range for a sequence of {}", position, size);
  return position < 0 ? position + size : position;
}

Value item(Call& call) {
  const std::vector<Value> items = call.sequence(0);
  return items[position_in(call, 1, std::ssize(items))];
}

Results insert(Call& call) {
  std::vector<Value> items = call.sequence(0);
  items.insert(items.begin() + position_in(call, 2, std::ssize(items), true), call.input(1));
  return sequence_of(std::move(items));
}

Results erase(Call& call) {
  std::vector<Value> items = call.sequence(0);
  items.erase(items.begin() + position_in(call, 1, std::ssize(items)));
  return sequence_of(std::move(items));
}

Value concat_from_sequence(Call& call) {
  std::vector<Value> items = call.sequence(0);
  const int64_t axis = call.integer("axis");
  for (Value& part : items) part = call.flag("new_axis") ? expand_dims(part, {axis}) : part;
  return concat(std::move(items), axis);
}

Results split_to_sequence(Call& call) {
  // Each part is a node of the graph.
  constexpr int64_t most_parts = 65536;
  const Value x = call.input(0);
  const int axis = normalize_axis(call.integer("axis", 0), x.rank());
  std::vector<Expr> sizes;
  if (call.has(1) && call.input(1).rank() > 0) {
    sizes = call.sizes(call.input(1));
  } else {
    const int64_t each = call.has(1) ? call.fixed_scalar(call.input(1)) : 1;
    require(each > 0, "split must be positive, got {}", each);
    const int64_t length = hints().fix(x.shape()[axis]);
    require<Unsupported>(length / each <= most_parts, "a sequence holds at most {} parts of a split, and this has {}",
                         most_parts, length / each);
    for (int64_t left = length; left > 0; left -= each) sizes.emplace_back(std::min(each, left));
  }
  std::vector<Value> parts = split(x, sizes, axis);
  for (Value& part : parts) part = call.has(1) || call.flag("keepdims", true) ? part : squeeze(part, {axis});
  return sequence_of(std::move(parts));
}

Results first_input(Call& call) { return {call.datum(0)}; }

}  // namespace

void add_sequences(Registry& registry) {
  registry.add("ConcatFromSequence", concat_from_sequence);
  registry.add("Identity", first_input, Codes::read);
  registry.add("Optional", first_input, Codes::read);
  registry.add("OptionalGetElement", [](Call& call) {
    require(call.has(0), "the optional is empty");
    return first_input(call);
  });
  registry.add("OptionalHasElement", [](Call& call) { return scalar(DType::boolean, call.has(0)); });
  registry.add("SequenceAt", item);
  registry.add("SequenceConstruct", [](Call& call) { return sequence_of(call.inputs()); });
  registry.add("SequenceEmpty", [](Call&) { return sequence_of({}); });
  registry.add("SequenceErase", erase);
  registry.add("SequenceInsert", insert);
  registry.add("SequenceLength", [](Call& call) { return size_value(call.sequence(0).size()); });
  registry.add("SplitToSequence", split_to_sequence);
  // For SequenceMap, whose body takes tensors whole.
  registry.add("treadle:ItemOrTensor",
               [](Call& call) { return call.datum(0).kind == Datum::Kind::sequence ? item(call) : call.input(0); });
}

}  // namespace treadle::onnx
