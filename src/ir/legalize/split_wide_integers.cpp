#include <array>

#include "base/error.h"
#include "ir/legalize/access.h"
#include "ir/legalize/legalize.h"
#include "ir/legalize/word_pair.h"
#include "ir/passes/rewriter.h"

namespace treadle::ir {
namespace {

using kernel::Value;

bool is_wide(DType dtype) { return dtype == DType::i64 || dtype == DType::u64; }

class WideSplitter : public Rewriter {
 public:
  WideSplitter(const Kernel& kernel, const Capabilities& capabilities) : Rewriter(kernel, capabilities) {
    out().kernel().index_type = DType::i32;
  }

 private:
  DType operand_type(Id id, size_t position) const { return source()[source()[id].operands[position]].type.dtype; }

  WordPair pair(Id id, size_t position) {
    const Value words = operand(id, position);
    return {words[0], words[1]};
  }

  static Id joined(const WordPair& pair) { return make_vector(std::array{pair.low, pair.high}).id(); }

  Id rewrite(Id id) override {
    const Instruction& original = source()[id];
    const Op op = original.op;
    internal_check(original.type.dtype != DType::f64, "a target with f64 needs 64-bit integers");
    if (is_load_or_store(op) || op == Op::atomic || op == Op::fragment_load || op == Op::fragment_store)
      return access(id);
    if (op == Op::cast && is_wide(original.type.dtype) != is_wide(operand_type(id, 0))) return convert(id);
    if (is_comparison(op) && is_wide(operand_type(id, 0)))
      return compare(op, is_signed_integer(operand_type(id, 0)), pair(id, 0), pair(id, 1)).id();
    return is_wide(original.type.dtype) ? rewrite_wide(id) : copy(id);
  }

  Id rewrite_wide(Id id) {
    const Instruction& original = source()[id];
    switch (original.op) {
      case Op::constant: {
        const uint64_t bits = original.constant().bits;
        return joined({builder().value(DType::u32, bits), builder().value(DType::u32, bits >> 32)});
      }
      case Op::workgroup_index:
      case Op::local_index: return counted(out().add({original.op, {DType::i32}, {}, original.attributes}));
      case Op::loop: return loop(id);
      case Op::cast:
      case Op::bitcast: return operand(id, 0).id();
      case Op::select: return joined(select(operand(id, 0), pair(id, 1), pair(id, 2)));
      case Op::vector: return vector(id);
      case Op::extract: {
        const int first = 2 * original.attribute<int>(0);
        return joined({operand(id, 0)[first], operand(id, 0)[first + 1]});
      }
      default: return is_arithmetic(original.op) ? arithmetic(id) : out().add(in_words(translated(id)));
    }
  }

  /// A declaration or a read, with twice the elements.
  static Instruction in_words(Instruction instruction) {
    if (is_memory(instruction.op)) instruction.expr *= 2;
    if (instruction.op == Op::scalar) instruction.expr = 0;
    instruction.type = Type::vector(DType::u32, is_memory(instruction.op) ? 1 : 2 * instruction.type.lanes);
    return instruction;
  }

  Id counted(Id natural) { return joined(to_word_pair(cast(Value(out(), natural), DType::u32))); }

  Id convert(Id id) {
    const DType dtype = source()[id].type.dtype;
    if (is_wide(dtype)) return joined(to_word_pair(operand(id, 0)));
    return from_word_pair(pair(id, 0), is_signed_integer(operand_type(id, 0)), dtype).id();
  }

  Id arithmetic(Id id) {
    const Instruction& original = source()[id];
    std::vector<WordPair> operands;
    for (size_t i = 0; i < original.operands.size(); ++i) operands.push_back(pair(id, i));
    return joined(compute(original.op, is_signed_integer(original.type.dtype), operands));
  }

  Id vector(Id id) {
    std::vector<Value> words;
    for (size_t i = 0; i < source()[id].operands.size(); ++i) {
      const WordPair element = pair(id, i);
      words.insert(words.end(), {element.low, element.high});
    }
    return make_vector(words).id();
  }

  /// No binding is large enough for an index to need its high word.
  Value narrow_index(Id id, size_t position) { return cast(operand(id, position)[0], DType::i32); }

  Id access(Id id) {
    Instruction access = translated(id);
    const bool holds_pairs = is_wide(operand_type(id, 0));
    access.operands[1] = (narrow_index(id, 1) * (holds_pairs ? 2 : 1)).id();
    if (access.op == Op::fragment_load || access.op == Op::fragment_store)
      access.operands[2] = narrow_index(id, 2).id();
    return out().add(holds_pairs && access.op == Op::load ? in_words(std::move(access)) : std::move(access));
  }

  /// Drivers stop a kernel long before it has counted to 2^31.
  Id loop(Id id) {
    const WordPair count = pair(id, 0);
    const Value capped = min(select(equal(count.high, 0), count.low, ~0U), std::numeric_limits<int32_t>::max());
    const Value passes = select(cast(count.high, DType::i32) < 0, 0, cast(capped, DType::i32));
    map(id, counted(out().open({Op::loop, {DType::i32}, {passes.id()}, source()[id].attributes})));
    rewrite_block(source()[id].blocks[0]);
    out().close();
    return no_id;
  }
};

}  // namespace

Kernel split_wide_integers(const Kernel& kernel, const Capabilities& capabilities) {
  return WideSplitter(kernel, capabilities).run();
}

}  // namespace treadle::ir
