#include "onnx/operators/common.h"
#include "onnx/operators/text.h"
#include "ops/codes.h"

namespace treadle::onnx {
namespace {

Results cast_to(const Call& call, DType dtype) {
  if (type_of(call, 0) == dtype) return {call.datum(0)};
  if (dtype == DType::string) return {numbers_to_strings(call, decoded(call, 0))};
  const Value x = type_of(call, 0) == DType::string ? strings_to_numbers(call, is_coded(dtype) ? DType::f32 : dtype)
                                                    : decoded(call, 0);
  if (!is_coded(dtype)) return {cast(x, dtype)};
  const auto rounding = static_cast<Encoding::Rounding>(call.choice("round_mode", {"up", "down", "nearest"}));
  return {Datum(encode(x, dtype, {call.flag("saturate", true), rounding}), dtype)};
}

Results bit_cast(Call& call) {
  const DType from = type_of(call, 0);
  const DType to = call.dtype("to");
  require(bit_width(from) == bit_width(to), "cannot read {} as {}, since their widths differ", from, to);
  if (from == to) return {call.datum(0)};
  const Value x = from == DType::boolean ? cast(call.input(0), DType::u8) : call.input(0);
  if (is_coded(to)) return {Datum(bitcast(x, DType::u8), to)};
  return {to == DType::boolean ? cast(x, to) : bitcast(x, to)};
}

}  // namespace

void add_casts(Registry& registry) {
  registry.add("BitCast", bit_cast, Codes::read);
  registry.add("Cast", [](Call& call) { return cast_to(call, call.dtype("to")); }, Codes::read);
  registry.add("CastLike", [](Call& call) { return cast_to(call, type_of(call, 1)); }, Codes::read);
}

}  // namespace treadle::onnx
