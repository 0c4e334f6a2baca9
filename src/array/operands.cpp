#include "array/operands.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "ops/complex_arithmetic.h"
#include "runtime/context.h"
#include "treadle/array/creation.h"

namespace treadle {
namespace array {
namespace {

DType signed_type(int bits) { return bits == 16 ? DType::i16 : bits == 32 ? DType::i32 : DType::i64; }

bool holds(DType dtype, int64_t least, uint64_t greatest) {
  return least >= Scalar::lowest(dtype).to_integer() && greatest <= Scalar::highest(dtype).bits;
}

Scalar real_scalar(const Literal& number, DType dtype) {
  const auto convert = [&]<class T>(T value) {
    if constexpr (std::is_same_v<T, std::complex<double>>) {
      return Scalar::from_double(dtype, value.real());
    } else if constexpr (std::is_same_v<T, double>) {
      return Scalar::from_double(DType::f64, value).cast(dtype);
    } else {
      const bool fits = !is_integer(dtype) ||
                        holds(dtype, std::is_signed_v<T> ? std::min<int64_t>(value, 0) : 0, std::max<T>(value, 0));
      require(fits, "{} does not fit in {}", value, dtype);
      return Scalar::from_bits(dtype_of<T>(), static_cast<uint64_t>(value)).cast(dtype);
    }
  };
  return std::visit(convert, number.value);
}

Tensor literal_tensor(const Literal& number, DType dtype, const Device& device) {
  lazy::require_type(*device.context(), dtype);
  const auto* const complex = std::get_if<std::complex<double>>(&number.value);
  require(complex == nullptr || is_complex(dtype), "{} cannot hold a complex number", dtype);
  const DType part = ops::real_type(dtype);
  const Scalar imaginary = Scalar::from_double(part, complex != nullptr ? complex->imag() : 0);
  return lazy::literal(real_scalar(number, part), is_complex(dtype) ? std::optional(imaginary) : std::nullopt, device);
}

}  // namespace

Kind kind_of(DType dtype) {
  if (dtype == DType::boolean) return Kind::boolean;
  return is_integer(dtype) ? Kind::integer : is_complex(dtype) ? Kind::complex : Kind::real;
}

Kind kind_of(const Literal& number) {
  constexpr std::array by_alternative{Kind::boolean, Kind::integer, Kind::integer, Kind::real, Kind::complex};
  return by_alternative.at(number.value.index());
}

DType default_type(Kind kind, const Device& device) {
  if (kind <= Kind::integer) return kind == Kind::boolean ? DType::boolean : DType::i64;
  return kind == Kind::real ? default_float(device) : ops::complex_type(default_float(device));
}

Device device_for(const Tensor& x) { return x.variable()->context ? Device(x.variable()->context) : Device(); }

std::vector<Tensor> together(std::vector<Tensor> tensors) {
  std::optional<Device> device;
  for (const Tensor& tensor : tensors) device = device ? device : tensor.device();
  for (Tensor& tensor : tensors) {
    if (device && !tensor.device()) tensor = tensor.to(*device);
  }
  return tensors;
}

Tensor converted(const Tensor& x, DType dtype) { return x.dtype() == dtype ? x : astype(x, dtype); }

Tensor converted(const TensorLike& x, DType dtype, const Device& device) {
  if (x.literal() != nullptr) return literal_tensor(*x.literal(), dtype, device);
  return converted(x.tensor()->variable()->context ? *x.tensor() : x.tensor()->to(device), dtype);
}

Tensor inexact(const Tensor& x) {
  return kind_of(x.dtype()) >= Kind::real ? x : astype(x, default_float(device_for(x)));
}

Promotion::Promotion(std::initializer_list<const TensorLike*> operands) {
  for (const TensorLike* operand : operands) add(*operand);
}

void Promotion::add(const Tensor& tensor) {
  if (!device_) device_ = tensor.device();
  dtype_ = dtype_ ? result_type(*dtype_, tensor.dtype()) : tensor.dtype();
  has_wide_floats_ |= ops::real_type(tensor.dtype()) == DType::f64;
}

void Promotion::add(const TensorLike& operand) {
  if (operand.tensor() != nullptr) return add(*operand.tensor());
  literal_kind_ = std::max(literal_kind_, kind_of(*operand.literal()));
  if (const auto* value = std::get_if<int64_t>(&operand.literal()->value)) {
    least_literal_ = std::min(least_literal_, *value);
    greatest_literal_ = std::max<uint64_t>(greatest_literal_, std::max<int64_t>(*value, 0));
  } else if (const auto* large = std::get_if<uint64_t>(&operand.literal()->value)) {
    greatest_literal_ = std::max(greatest_literal_, *large);
  }
}

DType Promotion::at_least(Kind kind) const {
  kind = std::max(kind, literal_kind_);
  if (!dtype_ || (kind_of(*dtype_) < kind && kind_of(*dtype_) != Kind::real)) return default_type(kind, device());
  const DType dtype = kind == Kind::complex ? ops::complex_type(*dtype_) : *dtype_;
  const bool is_from_integers = ops::real_type(dtype) == DType::f64 && !has_wide_floats_;
  return is_from_integers ? default_type(kind_of(dtype), device()) : dtype;
}

DType Promotion::holding_literals() const {
  const DType usual = dtype();
  if (!is_integer(usual) || holds(usual, least_literal_, greatest_literal_)) return usual;
  const bool fits_signed = usual != DType::u64 && holds(DType::i64, least_literal_, greatest_literal_);
  return fits_signed ? DType::i64 : default_float(device());
}

std::vector<Tensor> promoted(const std::vector<Tensor>& tensors) {
  require(!tensors.empty(), "expected at least one tensor");
  const Promotion promotion(tensors);
  std::vector<Tensor> results;
  for (const Tensor& tensor : tensors) results.push_back(converted(tensor, promotion.dtype(), promotion.device()));
  return results;
}

std::vector<int64_t> listed_axes(const Axes& axes, int rank) {
  if (!axes.listed) return other_axes({}, rank);
  std::vector<int64_t> listed;
  for (const int64_t axis : *axes.listed) {
    require(std::ranges::count(listed, ops::normalize_axis(axis, rank)) == 0, "the axes {} repeat one", *axes.listed);
    listed.push_back(ops::normalize_axis(axis, rank));
  }
  return listed;
}

std::vector<int64_t> other_axes(const std::vector<int64_t>& axes, int rank) {
  std::vector<int64_t> others(rank);
  std::iota(others.begin(), others.end(), 0);
  std::erase_if(others, [&](int64_t axis) { return std::ranges::count(axes, axis) != 0; });
  return others;
}

}  // namespace array

DType default_float(const Device& device) { return device.context()->capabilities().float64 ? DType::f64 : DType::f32; }

DType result_type(DType a, DType b) {
  using array::Kind;
  if (a == b) return a;
  require<Unsupported>(a <= DType::c128 && b <= DType::c128, "{} and {} have no common type", a, b);
  if (std::pair(array::kind_of(a), bit_width(a)) < std::pair(array::kind_of(b), bit_width(b))) std::swap(a, b);
  if (b == DType::boolean) return a;
  if (is_integer(a)) {
    if (is_signed_integer(a) == is_signed_integer(b) || (is_signed_integer(a) && bit_width(a) > bit_width(b))) return a;
    return bit_width(a) == 64 ? DType::f64 : array::signed_type(2 * bit_width(a));
  }
  // A float holds an integer of half its width. The two floats of 16 bits do not hold each other.
  const int needed = is_integer(b) || bit_width(b) == 16 ? 2 * bit_width(b) : bit_width(ops::real_type(b));
  if (needed <= bit_width(ops::real_type(a))) return a;
  const DType part = needed <= 32 ? DType::f32 : DType::f64;
  return is_complex(a) ? ops::complex_type(part) : part;
}

DType result_type(const std::vector<TensorLike>& operands) {
  require(!operands.empty(), "result_type needs at least one operand");
  return array::Promotion(operands).dtype();
}

Tensor astype(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return copy(x);
  ops::Parts (*const cast)(const ops::Parts&, DType) = ops::cast;
  return lazy::defer("astype", cast, x, dtype);
}

}  // namespace treadle
