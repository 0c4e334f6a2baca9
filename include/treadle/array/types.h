#pragma once

#include <complex>
#include <initializer_list>
#include <optional>
#include <variant>
#include <vector>

#include "treadle/tensor.h"

namespace treadle {

/// A number that has a kind but no width, as in Python. It takes the type of a tensor of its kind or a higher one.
struct Literal {
  template <class T>
    requires std::is_arithmetic_v<T>
  Literal(T number) {
    using Integer = std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>;
    using Whole = std::conditional_t<std::is_same_v<T, bool>, bool, Integer>;
    value = static_cast<std::conditional_t<std::is_floating_point_v<T>, double, Whole>>(number);
  }
  template <class T>
  Literal(std::complex<T> number) : value(std::complex<double>(number)) {}

  std::variant<bool, int64_t, uint64_t, double, std::complex<double>> value;
};

/// A tensor or a number.
class TensorLike {
 public:
  TensorLike(Tensor tensor) : value_(std::move(tensor)) {}
  template <class Number>
    requires std::is_convertible_v<Number, Literal>
  TensorLike(Number number) : value_(Literal(number)) {}

  /// Each is null unless this holds one.
  const Tensor* tensor() const { return std::get_if<Tensor>(&value_); }
  const Literal* literal() const { return std::get_if<Literal>(&value_); }

 private:
  std::variant<Tensor, Literal> value_;
};

/// One axis, several, or by default all.
struct Axes {
  Axes() = default;
  Axes(int64_t axis) : listed(std::vector{axis}) {}
  Axes(std::initializer_list<int64_t> axes) : listed(std::vector(axes)) {}
  Axes(std::vector<int64_t> axes) : listed(std::move(axes)) {}

  std::optional<std::vector<int64_t>> listed;
};

/// float64 where the device has it, and else float32.
TREADLE_API DType default_float(const Device& device);

/// The type that NumPy gives an operation on the two.
TREADLE_API DType result_type(DType a, DType b);
/// The type of an operation on these. It differs from NumPy's only in that integers become the device's `default_float`
/// where NumPy's become float64.
TREADLE_API DType result_type(const std::vector<TensorLike>& operands);

/// Always a new array. Floats become integers by truncating and saturating, and complex numbers do not become real.
TREADLE_API Tensor astype(const Tensor& x, DType dtype);

}  // namespace treadle
