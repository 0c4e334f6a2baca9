#include <array>

#include "ir/legalize/legalize.h"
#include "ir/passes/rewriter.h"

namespace treadle::ir {
namespace {

/// Two floats of 12 bits each, whose products are exact whether or not a driver fuses them with their sums.
std::array<kernel::Value, 2> halves_of(const kernel::Value& x) {
  const kernel::Value high = bitcast(bitcast(x, DType::u32) & 0xFFFFF000, DType::f32);
  return {high, x - high};
}

kernel::Value refined_quotient(const kernel::Value& a, const kernel::Value& b) {
  const kernel::Value rough = a / b;
  const auto divisor = halves_of(b);
  kernel::Value remainder = a;
  for (const kernel::Value& part : halves_of(rough))
    remainder = fma(-part, divisor[1], fma(-part, divisor[0], remainder));
  // Beyond these sizes, a step may overflow or be flushed to zero.
  const auto is_moderate = [](const kernel::Value& x) {
    return (bitcast(x, DType::u32) << 1) - (48U << 24) < 160U << 24;
  };
  return select(is_moderate(a) & is_moderate(b) & is_moderate(rough), fma(remainder, fast_reciprocal(b), rough), rough);
}

class QuotientRefiner : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Id rewrite(Id id) override {
    if (source()[id].op != Op::divide || source()[id].type.dtype != DType::f32) return copy(id);
    const auto divisor = out().constant_value(operand(id, 1).id());
    const bool is_by_power_of_two = divisor && (divisor->bits & 0x7FFFFF) == 0;
    return is_by_power_of_two ? copy(id) : refined_quotient(operand(id, 0), operand(id, 1)).id();
  }
};

}  // namespace

Kernel refine_quotients(const Kernel& kernel, const Capabilities& capabilities) {
  return QuotientRefiner(kernel, capabilities).run();
}

}  // namespace treadle::ir
