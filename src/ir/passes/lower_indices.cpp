#include <array>

#include "base/error.h"
#include "base/math.h"
#include "ir/passes/passes.h"
#include "ir/passes/rewriter.h"
#include "symbolic/terms.h"

namespace treadle::ir {
namespace {

using kernel::Value;
using sym::Expr;
using sym::Kind;

constexpr int64_t int32_limit = std::numeric_limits<int32_t>::max();

bool fits_in_32_bits(const Expr& expr) { return range_of(expr).inside(-int32_limit, int32_limit); }

DType unsigned_type(DType dtype) { return dtype == DType::i32 ? DType::u32 : DType::u64; }

/// floor(x / divisor) for 0 <= x <= greatest, without a division where the device has something cheaper.
Value divide_by_constant(const Value& x, int64_t greatest, int64_t divisor, const Capabilities& capabilities) {
  const int divisor_bits = floor_log2(divisor) + 1;
  if (greatest < 1 << 15) {
    const int shift = floor_log2(greatest | 1) + 1 + divisor_bits;
    if (shift < 63) return x * ceil_div(int64_t{1} << shift, divisor) >> shift;
  }
  const Value natural = cast(x, unsigned_type(x.dtype()));
  // NVIDIA's shader compiler gets the remainder wrong after a 64-bit division by a constant, so it is given none.
  if (!capabilities.multiply_high && x.dtype() == DType::i32) return cast(natural / divisor, x.dtype());
  // The sign bit is free, so the rounded-up reciprocal fits in a word and is exact.
  const auto reciprocal =
      static_cast<uint64_t>((__uint128_t{1} << (bit_width(x.dtype()) - 1 + divisor_bits)) / divisor + 1);
  return cast(multiply_high(natural, reciprocal) >> (divisor_bits - 1), x.dtype());
}

class IndexLowerer : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Id rewrite(Id id) override {
    const Instruction& instruction = source()[id];
    if (instruction.op == Op::index) {
      const DType dtype = instruction.type.dtype;
      return (dtype == DType::boolean ? truth(instruction.expr, source().index_type) : integer(instruction.expr, dtype))
          .id();
    }
    if (instruction.op == Op::bind) {
      values_[name_of(instruction.expr)] = operand(id, 0);
      return no_id;
    }
    const Id copied = copy(id);
    if (instruction.op == Op::scalar && !instruction.expr.constant())
      values_[name_of(instruction.expr)] = {out(), copied};
    return copied;
  }

  /// `expr` as a `dtype`. In 64 bits, the parts that are known to be small are still computed in 32.
  Value integer(const Expr& expr, DType dtype) {
    if (expr.constant()) return builder().value(dtype, offset_of(expr));
    // The offset comes last, where an emitter can make it part of an address.
    if (offset_of(expr) != 0) return integer(without_offset(expr), dtype) + offset_of(expr);
    auto& known = lowered_[dtype == DType::i32 ? 0 : 1];
    if (const auto found = known.find(expr); found != known.end() && out().is_visible(found->second))
      return {out(), found->second};
    const sym::Atom* atom = lone_atom(expr);
    // Sums may wrap on the way to a small result. The operands of a quotient or a minimum may not.
    const DType widest = source().index_type == DType::i64 ? DType::i64 : dtype;
    const Value value =
        cast(atom != nullptr && atom->kind != Kind::product ? lower_atom(expr, widest) : sum(expr, dtype), dtype);
    known[expr] = value.id();
    return value;
  }

  /// Combines from the outermost value inwards, so that the partial results can leave loops.
  Value combine(std::vector<Value> values, Value (*operation)(const Value&, const Value&)) {
    std::ranges::stable_sort(values, {}, [&](const Value& value) { return out().depth_of(value.id()); });
    Value result = values[0];
    for (size_t i = 1; i < values.size(); ++i) result = operation(result, values[i]);
    return result;
  }

  Value sum(const Expr& expr, DType dtype) {
    std::vector<Value> terms;
    for (const sym::Term& term : terms_of(expr)) {
      std::vector<Value> factors{builder().value(dtype, term.coefficient)};
      for (const Expr& factor : factors_of(term)) factors.push_back(integer(factor, dtype));
      terms.push_back(combine(std::move(factors), kernel::operator*));
    }
    return combine(std::move(terms), kernel::operator+);
  }

  Value lower_atom(const Expr& expr, DType widest) {
    const sym::Atom& atom = *lone_atom(expr);
    if (atom.kind == Kind::symbol) return values_.at(atom.name);
    if (atom.is_condition()) return truth(expr, widest);
    const DType dtype = std::ranges::all_of(atom.operands, fits_in_32_bits) ? DType::i32 : widest;
    const Expr& a = atom.operands[0];
    const Expr& b = atom.operands[1];
    const Value left = integer(a, dtype);
    const Value right = integer(b, dtype);
    switch (atom.kind) {
      case Kind::minimum: return min(left, right);
      case Kind::maximum: return max(left, right);
      case Kind::bit_xor: return left ^ right;
      case Kind::quotient: return quotient(a, b, dtype);
      default:
        return is_power_of_two(b.constant().value_or(0)) ? left & (right - 1) : left - quotient(a, b, dtype) * right;
    }
  }

  Value quotient(const Expr& a, const Expr& b, DType dtype) {
    const Value left = integer(a, dtype);
    const Value right = integer(b, dtype);
    const auto divisor = b.constant();
    if (dtype == DType::i32 && divisor > int32_limit) return left >> 31;
    if (divisor && is_power_of_two(*divisor)) return left >> floor_log2(*divisor);
    const auto divide_natural = [&](const Value& natural, int64_t greatest) {
      if (divisor) return divide_by_constant(natural, greatest, *divisor, out().capabilities());
      return cast(cast(natural, unsigned_type(dtype)) / cast(right, unsigned_type(dtype)), dtype);
    };
    const sym::Interval range = range_of(a);
    if (range.min >= 0) return divide_natural(left, range.max);
    // For a negative x, floor(x / d) is ~(~x / d).
    const Value sign = left >> (bit_width(dtype) - 1);
    return divide_natural(left ^ sign, std::max(range.max, -range.min)) ^ sign;
  }

  Value truth(const Expr& expr, DType widest) {
    const sym::Atom* atom = lone_atom(expr);
    if (atom == nullptr || !atom->is_condition()) return not_equal(integer(expr, widest), 0);
    if (atom->kind == Kind::all || atom->kind == Kind::any) {
      std::vector<Value> parts;
      for (const Expr& part : atom->operands) parts.push_back(truth(part, widest));
      if (atom->kind == Kind::all) return combine(std::move(parts), kernel::operator&);
      return combine(std::move(parts), kernel::operator|);
    }
    // Compare the positive terms with the negative ones, instead of their difference with zero.
    const Expr& difference = atom->operands[0];
    Expr left;
    for (const sym::Term& term : terms_of(difference)) {
      if (term.coefficient > 0) left += to_expr(term);
    }
    if (left == 0) left = offset_of(difference);
    const Expr right = left - difference;
    DType dtype = fits_in_32_bits(left) && fits_in_32_bits(right) ? DType::i32 : widest;
    if (!fits_in_32_bits(offset_of(difference))) dtype = DType::i64;
    const Value a = integer(left, dtype);
    const Value b = integer(right, dtype);
    return atom->kind == Kind::negative ? a < b : atom->kind == Kind::zero ? equal(a, b) : not_equal(a, b);
  }

  std::map<std::string, Value> values_;
  std::array<std::unordered_map<Expr, Id, sym::ExprHash>, 2> lowered_;
};

}  // namespace

Kernel lower_indices(const Kernel& kernel, const Capabilities& capabilities) {
  return IndexLowerer(kernel, capabilities).run();
}

}  // namespace treadle::ir
