#include <limits>

#include "base/error.h"
#include "ir/legalize/bits.h"
#include "ir/legalize/legalize.h"
#include "ir/passes/passes.h"
#include "ir/passes/rewriter.h"

namespace treadle::ir {
namespace {

using kernel::Value;

/// Adds a step of Newton's method to `estimate`, unless that is already exact, infinite or NaN.
Value corrected(const Value& estimate, const Value& residual, const Value& slope) {
  const Value better = fma(residual, slope, estimate);
  return select((abs(residual) > 0.0) & (abs(better) < std::numeric_limits<double>::infinity()), better, estimate);
}

class ConversionsAndQuotients : public Rewriter {
 public:
  ConversionsAndQuotients(const Kernel& kernel, const Capabilities& capabilities, const NarrowFeatures& features)
      : Rewriter(kernel, capabilities), features_(features) {}

 private:
  Id rewrite(Id id) override {
    const DType dtype = source()[id].type.dtype;
    const bool refined = !features_.exact_division && dtype == DType::f32;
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

  bool is_emulated(DType dtype) const {
    return is_float(dtype) && bit_width(dtype) < 32 && (dtype != DType::f16 || !features_.float16);
  }
  static DType bits_of(DType narrow) { return bit_width(narrow) == 16 ? DType::u16 : DType::u8; }

  Value convert(const Value& value, DType to) const {
    const DType from = value.dtype();
    if (is_emulated(from)) return float_from_narrow_bits(widen(bitcast(value, bits_of(from))), from);
    if (is_emulated(to)) return bitcast(cast(narrow_bits_from_float(value, to), bits_of(to)), to);
    return cast(value, to);
  }

  /// SPIR-V and C++ leave the whole program undefined after a division by zero.
  Id divide_integers(Id id) {
    Instruction division = translated(id);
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

  NarrowFeatures features_;
};

}  // namespace

Kernel legalize_with_narrow_types(const Kernel& lowered, const Capabilities& capabilities,
                                  const NarrowFeatures& features) {
  bool is_native = features.small_integers && features.int64;
  const auto survey = [&](Id id) {
    const DType dtype = lowered[id].type.dtype;
    if (bit_width(dtype) < 8 || is_complex(dtype) || (dtype == DType::f64 && !capabilities.float64)) is_native = false;
  };
  walk(lowered, lowered.declarations, survey);
  walk(lowered, lowered.body, survey);

  const NativeFeatures native{.float16 = features.float16,
                              .int64 = features.int64,
                              .narrow_globals = features.small_integers,
                              .partial_access = PartialAccess::loads_and_stores};
  const Kernel legal = is_native ? expand_arithmetic(lowered, capabilities) : legalize(lowered, capabilities, native);
  Kernel kernel = remove_dead_code(ConversionsAndQuotients(legal, capabilities, features).run());
  require<Unsupported>(shared_bytes(kernel) <= capabilities.max_shared_bytes,
                       "kernel {} needs {} bytes of shared memory, but the device has {}", kernel.name,
                       shared_bytes(kernel), capabilities.max_shared_bytes);
  return kernel;
}

}  // namespace treadle::ir
