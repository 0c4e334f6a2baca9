#pragma once

#include "array/operands.h"
#include "base/error.h"
#include "linalg/arguments.h"
#include "sparse/pattern.h"

namespace treadle::sparse {

/// A dense vector or matrix beside a sparse one: a matrix on its device, in the type that the two share.
struct DenseOperand {
  Tensor columns;
  bool is_vector;

  DenseOperand(std::string_view name, const Matrix& a, const Tensor& x)
      : columns(with_context(name, [&] { return array::promoted({a.values(), x})[1]; })),
        is_vector(x.shape().size() == 1) {
    require((is_vector || x.shape().size() == 2) && x.shape()[0] == a.shape()[1],
            "{}: a matrix of shape {} needs a vector or matrix with {} rows, got the shape {}", name, a.shape(),
            a.shape()[1], x.shape());
    if (columns.device() != a.device()) lazy::fail_apart(name, *a.device().context(), *columns.device()->context());
    if (is_vector) columns = array::as_column(columns);
  }

  Tensor shaped_alike(const Tensor& y) const { return is_vector ? copy(squeeze(y, 1)) : y; }
};

}  // namespace treadle::sparse
