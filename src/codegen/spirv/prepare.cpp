#include "codegen/spirv/prepare.h"

#include <limits>

#include "base/error.h"
#include "ir/legalize/bits.h"
#include "ir/legalize/fold_grid.h"
#include "ir/legalize/legalize.h"
#include "ir/passes/passes.h"
#include "ir/passes/rewriter.h"

namespace treadle::spirv {
namespace {

using ir::Id;
using ir::Op;
using kernel::Value;

/// Adds a step of Newton's method to `estimate`, unless that is already exact, infinite or NaN.
Value corrected(const Value& estimate, const Value& residual, const Value& slope) {
  const Value better = fma(residual, slope, estimate);
  return select((abs(residual) > 0.0) & (abs(better) < std::numeric_limits<double>::infinity()), better, estimate);
}

/// Rewrites what SPIR-V does otherwise than the IR, and that the shared passes leave.
class Adapter : public ir::Rewriter {
 public:
  Adapter(const ir::Kernel& kernel, const ir::Capabilities& capabilities, const Target& target)
      : Rewriter(kernel, capabilities), refines_(!target.exact_division) {}

 private:
  Id rewrite(Id id) override {
    const DType dtype = source()[id].type.dtype;
    const bool refined = refines_ && dtype == DType::f32;
    switch (source()[id].op) {
      case Op::cast: return convert(operand(id, 0), dtype).id();
      case Op::sqrt: return refined ? square_root(operand(id, 0)).id() : copy(id);
      case Op::divide:
      case Op::remainder:
        if (is_integer(dtype)) return divide_integers(id);
        return refined ? quotient(operand(id, 0), operand(id, 1)).id() : copy(id);
      default: return copy(id);
    }
  }

  static bool is_emulated(DType dtype) { return is_float(dtype) && bit_width(dtype) < 32 && dtype != DType::f16; }
  static DType bits_of(DType narrow) { return bit_width(narrow) == 16 ? DType::u16 : DType::u8; }

  static Value convert(const Value& value, DType to) {
    const DType from = value.dtype();
    if (is_emulated(from)) return ir::float_from_narrow_bits(widen(bitcast(value, bits_of(from))), from);
    if (is_emulated(to)) return bitcast(cast(ir::narrow_bits_from_float(value, to), bits_of(to)), to);
    return cast(value, to);
  }

  /// SPIR-V leaves the whole program undefined after a division by zero.
  Id divide_integers(Id id) {
    ir::Instruction division = translated(id);
    division.operands[1] = select(equal(operand(id, 1), 0), 1, operand(id, 1)).id();
    return out().add(std::move(division));
  }

  static Value quotient(const Value& a, const Value& b) {
    const Value estimate = a / b;
    return corrected(estimate, fma(-estimate, b, a), fast_reciprocal(b));
  }

  static Value square_root(const Value& x) {
    const Value estimate = sqrt(x);
    return corrected(estimate, fma(-estimate, estimate, x), fast_reciprocal(estimate) * 0.5);
  }

  bool refines_;
};

}  // namespace

ir::Kernel prepare(const ir::Kernel& traced, const ir::Capabilities& capabilities, const Target& target) {
  ir::Kernel kernel = ir::lower(target.long_grids ? traced : ir::fold_grid(traced, capabilities), capabilities);
  bool is_native = target.small_types && target.int64;
  const auto survey = [&](Id id) {
    const DType dtype = kernel[id].type.dtype;
    if (bit_width(dtype) < 8 || is_complex(dtype) || (dtype == DType::f64 && !capabilities.float64)) is_native = false;
  };
  walk(kernel, kernel.declarations, survey);
  walk(kernel, kernel.body, survey);

  // The emitter holds narrow vectors in whole words itself, so that copying them costs nothing.
  const ir::NativeFeatures native{.float16 = target.small_types,
                                  .int64 = target.int64,
                                  .narrow_globals = target.small_types,
                                  .partial_access = ir::PartialAccess::loads_and_stores};
  kernel = is_native ? ir::expand_arithmetic(kernel, capabilities) : ir::legalize(kernel, capabilities, native);
  return ir::remove_dead_code(Adapter(kernel, capabilities, target).run());
}

}  // namespace treadle::spirv
