#include "onnx/run/trace.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "graph/known.h"
#include "onnx/file/type_proto.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/views.h"

namespace treadle::onnx {
namespace {

using Kind = Instruction::Kind;

/// A loop is unrolled only if it is this short, and while the trace has taken fewer steps than this.
constexpr int64_t longest_unrolled = 16;
constexpr int64_t most_unrolled_steps = 4096;

bool matches(const std::vector<Dimension>& declared, const Integers& shape) {
  return std::ranges::equal(
      declared, shape, [](const Dimension& dimension, int64_t size) { return dimension.size.value_or(size) == size; });
}

Value stack(std::vector<Value> rows, const ValueType& declared) {
  for (Value& row : rows) row = ops::expand_dims(row, {0});
  if (!rows.empty()) return ops::concat(std::move(rows), 0);
  Shape shape{0};
  for (const Dimension& dimension : declared.shape.value_or(std::vector<Dimension>()))
    shape.emplace_back(dimension.size.value_or(0));
  return ops::full(shape, Scalar::from_integer(declared.dtype.value_or(DType::f32), 0));
}

class Tracer {
 public:
  Tracer(const Program& program, size_t position, std::map<Slot, Datum> variables, const Answers& answers,
         std::atomic<bool>& has_warned)
      : program_(program),
        position_(position),
        variables_(std::move(variables)),
        answers_(answers),
        has_warned_(has_warned) {}

  Trace run() {
    while (position_ < program_.instructions.size()) {
      const Instruction& instruction = program_.instructions[position_];
      const graph::Origin origin(instruction.label);
      try {
        if (!with_context(*instruction.label, [&] { return step(instruction); })) return stop();
      } catch (const Question& question) {
        return stop(&question);
      } catch (const HostWork& work) {
        return stop(nullptr, &work);
      }
      ++steps_;
    }
    EndingBuilder builder(position_);
    for (const Slot slot : program_.outputs) builder.deliver(slot, read(slot));
    return {std::move(builder.ending()), builder.outputs()};
  }

 private:
  const Datum& read(Slot slot) const {
    static const Datum nothing;
    if (slot == no_slot) return nothing;
    if (const auto found = variables_.find(slot); found != variables_.end()) return found->second;
    return program_.variables[slot].constant ? *program_.variables[slot].constant : nothing;
  }

  std::vector<Datum> read_inputs(const Instruction& instruction) const {
    std::vector<Datum> inputs;
    for (const Slot slot : instruction.inputs) inputs.push_back(read(slot));
    return inputs;
  }

  void write_outputs(const Instruction& instruction, Results results) {
    results.resize(instruction.outputs.size());
    for (size_t i = 0; i < results.size(); ++i) {
      const Slot slot = instruction.outputs[i];
      if (results[i].kind == Datum::Kind::tensor) check_result(results[i], program_.variables[slot].declared);
      variables_[slot] = std::move(results[i]);
    }
  }

  void check_result(const Datum& datum, const ValueInfo* declared) {
    const Value& value = datum.tensors[0];
    require(value.shape().size() <= formats::max_rank, "a result has rank {}, and the limit is {}", value.rank(),
            formats::max_rank);
    if (declared == nullptr) return;
    const DType dtype = datum.coded.value_or(value.dtype());
    require(declared->type.dtype.value_or(dtype) == dtype, "'{}' is declared as {}, but is {}", declared->name,
            declared->type, dtype);
    const Integers shape = sym::evaluate(value.shape(), hints().values());
    if (declared->type.shape && !matches(*declared->type.shape, shape) && !has_warned_.exchange(true)) {
      warn(formatted("'{}' is declared as {}, but has the shape {}; declared shapes are ignored", declared->name,
                     declared->type, shape));
    }
  }

  /// False if the trace must stop.
  bool step(const Instruction& instruction) {
    size_t next = position_ + 1;
    switch (instruction.kind) {
      case Kind::apply: apply(instruction); break;
      case Kind::move: write_outputs(instruction, read_inputs(instruction)); break;
      case Kind::jump: next = instruction.target; break;
      case Kind::jump_unless: next = holds(instruction) ? next : instruction.target; break;
      case Kind::repeat: return repeat(instruction);
      case Kind::begin_rows: write_outputs(instruction, {Datum(Datum::Kind::rows, {})}); break;
      case Kind::add_row: add_row(instruction); break;
      case Kind::stack_rows:
        if (!stack_rows(instruction)) return false;
        break;
    }
    position_ = next;
    return true;
  }

  const Answers* answers() const { return steps_ == 0 ? &answers_ : nullptr; }

  /// Keeps what the call has learnt of its inputs' elements.
  void learn_from(const Call& call, const Instruction& instruction) {
    for (size_t i = 0; steps_ == 0 && i < instruction.inputs.size(); ++i) {
      if (variables_.contains(instruction.inputs[i])) variables_[instruction.inputs[i]] = call.datum(i);
    }
  }

  void apply(const Instruction& instruction) {
    const Operator& definition = *instruction.definition;
    const bool draws = definition.needs_entropy != nullptr && definition.needs_entropy(*instruction.node);
    const Value key = draws ? read(program_.entropy).tensors[0] : Value();
    Call call(*instruction.node, instruction.opset, read_inputs(instruction), answers(), key);
    for (size_t i = 0; i < call.input_count(); ++i) {
      const std::optional<DType> coded = call.datum(i).coded;
      if (coded && definition.codes == Codes::refused) fail<Unsupported>("it does not take {}; cast it first", *coded);
    }
    Results results = definition.trace(call);
    for (size_t i = results.size(); i < call.output_count(); ++i) require(!call.wants(i), "it has no output {}", i);
    for (Datum& result : results) {
      if (definition.codes != Codes::moved) continue;
      result.coded = call.datum(0).coded;
      if (result.coded == DType::string) result.tensors.push_back(call.datum(0).tensors[1]);
    }
    if (draws) variables_[program_.entropy] = ops::operator+(key, 1);
    learn_from(call, instruction);
    write_outputs(instruction, std::move(results));
  }

  bool holds(const Instruction& instruction) {
    static const Node no_node;
    Call call(no_node, 0, read_inputs(instruction), answers());
    require(call.input(0).dtype() == DType::boolean, "the condition must be bool, got {}", call.input(0).dtype());
    const Condition condition(call.size(call.input(0)));
    learn_from(call, instruction);
    return hints().decide(condition);
  }

  bool repeat(const Instruction& instruction) {
    const Datum& count = read(instruction.inputs.back());
    const bool is_single = count.kind == Datum::Kind::tensor && count.tensors[0].size() == 1;
    const auto known = is_single ? graph::known_elements(count.tensors[0]) : std::nullopt;
    const bool unrolls = known && (known->front() <= longest_unrolled).always() && steps_ < most_unrolled_steps;
    if (!unrolls) {
      for (const Slot slot : instruction.outputs) before_repeat_[slot] = read(slot);
    }
    write_outputs(instruction, read_inputs(instruction));
    position_ = instruction.target;
    return unrolls;
  }

  void add_row(const Instruction& instruction) {
    const Datum& row = read(instruction.inputs[1]);
    require<Unsupported>(row.kind == Datum::Kind::tensor && !row.coded,
                         "a scan output must be a tensor of a type that kernels have");
    variables_.at(instruction.inputs[0]).tensors.push_back(row.tensors[0]);
  }

  bool stack_rows(const Instruction& instruction) {
    const Datum& rows = read(instruction.inputs[0]);
    if (rows.kind == Datum::Kind::rows) {
      write_outputs(instruction, {stack(rows.tensors, *instruction.declared)});
    } else if (steps_ == 0 && !answers_.empty()) {
      write_outputs(instruction, {answers_.at(0)});
    } else {
      rows_to_stack_ = instruction.inputs[0];
    }
    return !rows_to_stack_;
  }

  Trace stop(const Question* question = nullptr, const HostWork* work = nullptr) {
    EndingBuilder builder(position_);
    for (const auto& [slot, datum] : variables_) {
      const Program::Variable& variable = program_.variables[slot];
      if (position_ < variable.live_from || position_ > variable.live_to) continue;
      const auto before = before_repeat_.find(slot);
      builder.carry(slot, datum, before != before_repeat_.end() ? &before->second : nullptr);
    }
    Ending& ending = builder.ending();
    if (question != nullptr) ending.question = {question->ordinal, builder.source_of(question->value)};
    if (work != nullptr) {
      ending.host_work = {program_.instructions[position_].label, work->function};
      for (const Value& operand : work->operands) ending.host_work->operands.push_back(builder.source_of(operand));
    }
    ending.rows_to_stack = rows_to_stack_;
    ending.keeps_answers = question != nullptr && steps_ == 0;
    ending.digest = digest_of(ending.next);
    return {std::move(ending), builder.outputs()};
  }

  const Program& program_;
  size_t position_;
  std::map<Slot, Datum> variables_;
  const Answers& answers_;
  std::atomic<bool>& has_warned_;
  int64_t steps_ = 0;
  std::map<Slot, Datum> before_repeat_;
  std::optional<Slot> rows_to_stack_;
};

}  // namespace

Trace trace(const Program& program, size_t position, std::map<Slot, Datum> variables, const Answers& answers,
            std::atomic<bool>& has_warned) {
  return Tracer(program, position, std::move(variables), answers, has_warned).run();
}

}  // namespace treadle::onnx
