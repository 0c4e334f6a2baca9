#include "treadle/array/creation.h"

#include <algorithm>
#include <cmath>

#include "array/operands.h"
#include "base/error.h"
#include "ops/complex_arithmetic.h"
#include "ops/create.h"
#include "ops/rearrange.h"
#include "ops/views.h"
#include "treadle/array/elementwise.h"
#include "treadle/array/manipulation.h"

namespace treadle {
namespace {

using array::Kind;
using graph::Value;

Device chosen_device(const TensorOptions& options) { return options.device ? *options.device : Device(); }

DType chosen_type(const TensorOptions& options, Kind kind, const Device& device) {
  return options.dtype ? *options.dtype : array::default_type(kind, device);
}

TensorOptions options_like(const Tensor& x, const TensorOptions& options) {
  return {options.dtype.value_or(x.dtype()), options.device ? options.device : x.device()};
}

template <class T>
T real_value(const Literal& number) {
  const auto convert = []<class Given>(Given value) -> T {
    if constexpr (std::is_arithmetic_v<Given>) return static_cast<T>(value);
    fail("arange: expected real numbers, got a complex one");
  };
  return std::visit(convert, number.value);
}

/// start, start + step...
Value progression(const Value& start, const Value& step, const sym::Expr& count) {
  return ops::operator+(start, ops::operator*(ops::iota(start.dtype(), {count}, 0), step));
}

Value evenly_spaced(const Value& start, const Value& stop, const sym::Expr& count, bool endpoint) {
  const Value intervals = ops::size_value(max(count - (endpoint ? 1 : 0), 1), start.dtype());
  const Value values = progression(start, ops::operator/(ops::operator-(stop, start), intervals), count);
  const auto is_at = [&](const sym::Expr& position) {
    return ops::from_formula(DType::boolean, {count},
                             [&](const sym::Coordinates& at) { return equal(at[0], position).indicator(); });
  };
  return ops::where(is_at(0), start, endpoint ? ops::where(is_at(count - 1), stop, values) : values);
}

/// Diagonals beyond the matrix are all alike, and nearer ones need narrower indices.
lazy::Offset nearest_diagonal(int64_t k, int64_t rows, int64_t columns) { return {std::clamp(k, -rows, columns)}; }

Tensor triangle(std::string_view name, const Tensor& x, int64_t k, bool is_upper) {
  require(array::rank_of(x) >= 2, "{}: expected a matrix, got the shape {}", name, x.shape());
  const auto tracer = +[](const Value& matrix, const sym::Expr& edge, bool upper) {
    const sym::Expr& rows = matrix.shape().end()[-2];
    const sym::Expr& columns = matrix.shape().back();
    return ops::where(ops::band(rows, columns, upper ? edge : -rows, upper ? columns : edge), matrix, 0);
  };
  return defer(lazy::by_parts(name), tracer, x, nearest_diagonal(k, x.shape().end()[-2], x.shape().back()), is_upper);
}

}  // namespace

Tensor asarray(const TensorLike& x, const TensorOptions& options) {
  if (x.literal() != nullptr) return full({}, *x.literal(), options);
  const Tensor& given = *x.tensor();
  const Device device = options.device ? *options.device : array::device_for(given);
  const DType dtype = options.dtype.value_or(given.dtype());
  if (dtype <= DType::c128) lazy::require_type(*device.context(), dtype);
  if (ops::real_type(given.dtype()) != DType::f64 || default_float(device) == DType::f64)
    return array::converted(given.to(device), dtype);
  // The device could not read what it is to narrow.
  return astype(given.device() ? given : given.to("cpu"), dtype).to(device);
}

Tensor copy(const Tensor& x) { return lazy::snapshot(x); }

Tensor full(const Shape& shape, const Literal& value, const TensorOptions& options) {
  const Device device = chosen_device(options);
  Tensor number = array::converted(value, chosen_type(options, array::kind_of(value), device), device);
  return shape.empty() ? number : defer(lazy::by_parts("full"), ops::broadcast_to, number, shape);
}

Tensor zeros(const Shape& shape, const TensorOptions& options) { return full(shape, 0.0, options); }
Tensor ones(const Shape& shape, const TensorOptions& options) { return full(shape, 1.0, options); }

Tensor full_like(const Tensor& x, const Literal& value, const TensorOptions& options) {
  return full(x.shape(), value, options_like(x, options));
}
Tensor zeros_like(const Tensor& x, const TensorOptions& options) { return full_like(x, 0, options); }
Tensor ones_like(const Tensor& x, const TensorOptions& options) { return full_like(x, 1, options); }

Tensor arange(const Literal& start, const Literal& stop, const Literal& step, const TensorOptions& options) {
  const Device device = chosen_device(options);
  const Kind kind = std::max({array::kind_of(start), array::kind_of(stop), array::kind_of(step), Kind::integer});
  require(real_value<double>(step) != 0, "arange: the step is 0");
  // The extra digits keep every 64-bit integer exact.
  const auto span = kind == Kind::integer ? real_value<long double>(stop) - real_value<long double>(start)
                                          : real_value<double>(stop) - real_value<double>(start);
  const long double exact = span / real_value<long double>(step);
  const long double count = std::ceil(kind == Kind::integer ? exact : static_cast<double>(exact));
  require(count < 0x1p62, "arange: the range must be finite, and have fewer than 2^62 elements");
  const DType working = array::default_type(kind, device);
  const auto term = [&](const Literal& number) {
    const auto* large = std::get_if<uint64_t>(&number.value);
    const bool wraps = large != nullptr && kind == Kind::integer;
    return array::converted(wraps ? Literal(static_cast<int64_t>(*large)) : number, working, device);
  };
  const auto size = static_cast<int64_t>(std::max<long double>(count, 0));
  return array::converted(lazy::defer("arange", progression, term(start), term(step), size),
                          chosen_type(options, kind, device));
}

Tensor linspace(const Literal& start, const Literal& stop, int64_t count, bool endpoint, const TensorOptions& options) {
  require(count >= 0, "linspace: the count must not be negative, got {}", count);
  const Device device = chosen_device(options);
  const Kind kind = std::max({array::kind_of(start), array::kind_of(stop), Kind::real});
  const DType working = array::default_type(kind, device);
  const Tensor values = defer(lazy::by_parts("linspace"), evenly_spaced, array::converted(start, working, device),
                              array::converted(stop, working, device), count, endpoint);
  const DType dtype = chosen_type(options, kind, device);
  return array::converted(is_integer(dtype) && kind == Kind::real ? floor(values) : values, dtype);
}

Tensor eye(int64_t rows, int64_t columns, int64_t k, const TensorOptions& options) {
  require(rows >= 0 && columns >= 0, "eye: the sizes must not be negative, got {} and {}", rows, columns);
  const Device device = chosen_device(options);
  const lazy::Offset diagonal = nearest_diagonal(k, rows, columns);
  return array::converted(defer(lazy::on_device("eye", device), ops::band, rows, columns, diagonal, diagonal),
                          chosen_type(options, Kind::real, device));
}

Tensor tril(const Tensor& x, int64_t k) { return triangle("tril", x, k, false); }
Tensor triu(const Tensor& x, int64_t k) { return triangle("triu", x, k, true); }

std::vector<Tensor> meshgrid(const std::vector<Tensor>& vectors, GridIndexing indexing) {
  const bool swaps = indexing == GridIndexing::cartesian && vectors.size() > 1;
  std::vector<Tensor> grids = array::together(vectors);
  for (size_t i = 0; i < vectors.size(); ++i) {
    Shape shape(vectors.size(), 1);
    shape[swaps && i < 2 ? 1 - i : i] = vectors[i].size();
    grids[i] = reshape(grids[i], shape);
  }
  grids = broadcast_arrays(grids);
  for (Tensor& grid : grids) grid = copy(grid);
  return grids;
}

}  // namespace treadle
