#include "array/operands.h"
#include "base/error.h"
#include "base/file.h"
#include "formats/gzip.h"
#include "formats/matrix_market.h"
#include "linalg/arguments.h"
#include "ops/complex_arithmetic.h"
#include "sparse/pattern.h"
#include "treadle/sparse/matrix_market.h"

namespace treadle::sparse {
namespace {

/// Narrowed on the host, since the device may have no float64.
Tensor uploaded(const formats::MarketMatrix& file, const TensorOptions& options) {
  const Device device = options.device ? *options.device : Device();
  const DType dtype =
      options.dtype.value_or(array::default_type(file.is_complex ? array::Kind::complex : array::Kind::real, device));
  const Shape shape{std::ssize(file.numbers) / (file.is_complex ? 2 : 1)};
  const auto from_parts = [&](const auto& parts, DType real, DType complex) {
    const size_t bytes = parts.size() * sizeof parts[0];
    return asarray(Tensor::from_bytes(file.is_complex ? complex : real, shape, parts.data(), bytes), {dtype, device});
  };
  if (ops::real_type(dtype) == DType::f64) return from_parts(file.numbers, DType::f64, DType::c128);
  return from_parts(std::vector<float>(file.numbers.begin(), file.numbers.end()), DType::f32, DType::c64);
}

void write_market_file(const std::string& path, formats::MarketMatrix file, const Tensor& values,
                       const std::string& comment) {
  require<Unsupported>(!path.ends_with(".gz"), "{}: Matrix Market files are written without compression", path);
  const bool is_wide = ops::real_type(values.dtype()) == DType::f64;
  const auto parts = [&]<class Part>(Part) {
    std::vector<Part> read(values.bytes() / sizeof(Part));
    values.copy_to(read.data());
    return std::vector<double>(read.begin(), read.end());
  };
  file.is_complex = is_complex(values.dtype());
  file.numbers = is_wide ? parts(0.0) : parts(0.0F);
  write_file(path, formats::write_matrix_market(file, comment, is_wide ? DType::f64 : DType::f32));
}

}  // namespace

std::variant<Matrix, Tensor> read_matrix_market(const std::string& path, const TensorOptions& options) {
  const SharedBytes bytes = map_file(path);
  return with_context(path, [&]() -> std::variant<Matrix, Tensor> {
    const formats::MarketMatrix file = formats::is_gzip(bytes.view)
                                           ? formats::read_matrix_market(formats::gunzip(bytes.view))
                                           : formats::read_matrix_market(bytes.view);
    const Tensor values = uploaded(file, options);
    if (file.is_dense) return copy(matrix_transpose(reshape(values, {file.columns, file.rows})));
    return Matrix::coo({file.rows, file.columns}, values, Tensor(file.entry_rows, values.shape()),
                       Tensor(file.entry_columns, values.shape()));
  });
}

void write_matrix_market(const std::string& path, const Matrix& matrix, const std::string& comment) {
  const Matrix coo = matrix.to(Format::coo);
  write_market_file(path,
                    {.rows = coo.shape()[0],
                     .columns = coo.shape()[1],
                     .entry_rows = coo.rows().to_vector<int32_t>(),
                     .entry_columns = coo.indices().to_vector<int32_t>()},
                    coo.values(), comment);
}

void write_matrix_market(const std::string& path, const Tensor& dense, const std::string& comment) {
  const Tensor a = linalg::matrices("write_matrix_market", dense.shape().size() == 1 ? array::as_column(dense) : dense);
  require(a.shape().size() == 2, "write_matrix_market: expected one matrix, got the shape {}", a.shape());
  write_market_file(path, {.rows = a.shape()[0], .columns = a.shape()[1], .is_dense = true}, matrix_transpose(a),
                    comment);
}

}  // namespace treadle::sparse
