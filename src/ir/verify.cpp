#include "base/error.h"
#include "base/math.h"
#include "ir/kernel.h"
#include "symbolic/analysis.h"

namespace treadle::ir {
namespace {

bool accepts(Op op, DType dtype) {
  if (dtype != compute_type(dtype) || is_complex(dtype)) return false;
  if (op >= Op::fast_exp2 && op <= Op::fast_reciprocal) return dtype == DType::f32;
  if ((op >= Op::floor && op <= Op::is_nan) || is_transcendental(op)) return is_float(dtype);
  switch (op) {
    case Op::popcount:
    case Op::leading_zeros:
    case Op::remainder:
    case Op::multiply_high:
    case Op::shift_left:
    case Op::shift_right: return is_integer(dtype);
    case Op::bit_not:
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor: return !is_float(dtype);
    case Op::equal:
    case Op::not_equal: return true;
    default: return dtype != DType::boolean;
  }
}

class Verifier {
 public:
  explicit Verifier(const Kernel& kernel) : kernel_(kernel), visible_(kernel.instructions.size()) {}

  void run() {
    for (const Id id : kernel_.declarations) check(id, Op::global);
    check_block(kernel_.body, Op::global);
  }

 private:
  void check_block(const Block& block, Op owner) {
    for (const Id id : block) check(id, owner);
    for (const Id id : block) {
      visible_[id] = false;
      if (kernel_[id].op == Op::bind) symbols_.erase(name_of(kernel_[id].expr));
    }
  }

  void check(Id id, Op owner) {
    const Instruction& instruction = kernel_[id];
    try {
      check_scope(instruction);
      check_types(instruction);
      require(instruction.op != Op::break_if || owner == Op::repeat, "it is not directly in a repeat");
    } catch (Error& error) {
      error.add_context(formatted("kernel {}, %{} ({})", kernel_.name, id, instruction.op));
      throw;
    }
    visible_[id] = true;
    for (const Block& block : instruction.blocks) check_block(block, instruction.op);
    if (instruction.op == Op::loop) visible_[id] = false;
  }

  void check_scope(const Instruction& instruction) {
    for (const Id operand : instruction.operands) {
      require(operand >= 0 && visible_.at(operand), "it uses %{} outside the block that made it", operand);
    }
    if (instruction.op == Op::bind || (instruction.op == Op::scalar && !instruction.expr.constant())) {
      symbols_.emplace(name_of(instruction.expr), instruction.expr);
    } else if (instruction.op == Op::index) {
      sym::Substitution used;
      collect_symbols(instruction.expr, used);
      for (const auto& [name, symbol] : used) {
        require(symbols_.contains(name), "it uses the index {} outside the block that made it", name);
      }
    }
  }

  const Type& operand(const Instruction& instruction, size_t position) const {
    require(position < instruction.operands.size(), "it lacks operand {}", position);
    return kernel_[instruction.operands[position]].type;
  }

  static void expect(const Type& actual, const Type& expected) {
    require(actual == expected, "expected {}, got {}", expected, actual);
  }

  void check_access(const Instruction& instruction, const Type& value) const {
    expect(operand(instruction, 1), {kernel_.index_type});
    require(is_memory(kernel_[instruction.operands[0]].op), "its first operand is not memory");
    require(value.dtype == operand(instruction, 0).dtype, "the memory holds {}, not {}", operand(instruction, 0),
            value);
    if (value.is_fragment()) return;
    require(is_power_of_two(value.lanes), "a vector has {} elements, not a power of two", value.lanes);
  }

  void check_arithmetic(const Instruction& instruction) const {
    const Type& type = operand(instruction, 0);
    require(type.is_scalar() && accepts(instruction.op, type.dtype), "it does not take {}", type);
    for (size_t i = 1; i < instruction.operands.size(); ++i) expect(operand(instruction, i), type);
    expect(instruction.type,
           is_comparison(instruction.op) || instruction.op == Op::is_nan ? Type{DType::boolean} : type);
  }

  void check_types(const Instruction& instruction) const {
    switch (instruction.op) {
      case Op::select:
        expect(operand(instruction, 1), instruction.type);
        expect(operand(instruction, 2), instruction.type);
        [[fallthrough]];
      case Op::if_else:
      case Op::break_if: return expect(operand(instruction, 0), {DType::boolean});
      case Op::loop: return expect(operand(instruction, 0), instruction.type);
      case Op::bitcast:
        require(bit_width(operand(instruction, 0).dtype) == bit_width(instruction.type.dtype), "the widths differ");
        [[fallthrough]];
      case Op::cast: return require(operand(instruction, 0).is_scalar(), "it takes a scalar");
      case Op::vector:
        for (int i = 0; i < instruction.type.lanes; ++i) expect(operand(instruction, i), {instruction.type.dtype});
        return;
      case Op::extract:
        return require(instruction.attribute<uint64_t>(0) < static_cast<uint64_t>(operand(instruction, 0).lanes),
                       "{} has no element {}", operand(instruction, 0), instruction.attribute(0));
      case Op::get: return expect(instruction.type, operand(instruction, 0));
      case Op::set: return expect(operand(instruction, 1), operand(instruction, 0));
      case Op::load:
      case Op::atomic:
      case Op::fragment_load: return check_access(instruction, instruction.type);
      case Op::store:
      case Op::fragment_store: return check_access(instruction, operand(instruction, 3));
      case Op::mma:
        require(operand(instruction, 0).role == FragmentRole::a && operand(instruction, 1).role == FragmentRole::b,
                "it takes an A and a B fragment");
        return expect(operand(instruction, 2), instruction.type);
      default:
        if (is_arithmetic(instruction.op)) check_arithmetic(instruction);
    }
  }

  const Kernel& kernel_;
  std::vector<bool> visible_;
  sym::Substitution symbols_;
};

}  // namespace

void verify(const Kernel& kernel) { Verifier(kernel).run(); }

}  // namespace treadle::ir
