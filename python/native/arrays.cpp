#include "arrays.h"

#include "treadle/array.h"

namespace treadle::python {
namespace {

void bind_elementwise(nb::module_& module) {
  define(module, "abs", abs);
  define(module, "negative", negative);
  define(module, "positive", positive);
  define(module, "sign", sign);
  define(module, "square", square);
  define(module, "reciprocal", reciprocal);
  define(module, "floor", floor);
  define(module, "ceil", ceil);
  define(module, "trunc", trunc);
  define(module, "round", round);
  define(module, "real", real);
  define(module, "imag", imag);
  define(module, "conj", conj);
  define(module, "angle", angle);
  define(module, "sqrt", sqrt);
  define(module, "exp", exp);
  define(module, "expm1", expm1);
  define(module, "log", log);
  define(module, "log1p", log1p);
  define(module, "log2", log2);
  define(module, "log10", log10);
  define(module, "sin", sin);
  define(module, "cos", cos);
  define(module, "tan", tan);
  define(module, "asin", asin);
  define(module, "acos", acos);
  define(module, "atan", atan);
  define(module, "sinh", sinh);
  define(module, "cosh", cosh);
  define(module, "tanh", tanh);
  define(module, "asinh", asinh);
  define(module, "acosh", acosh);
  define(module, "atanh", atanh);
  define(module, "erf", erf);
  define(module, "isnan", isnan);
  define(module, "isinf", isinf);
  define(module, "isfinite", isfinite);
  define(module, "signbit", signbit);
  define(module, "logical_not", logical_not);
  define(module, "bitwise_invert", bitwise_invert);
  define(module, "add", add);
  define(module, "subtract", subtract);
  define(module, "multiply", multiply);
  define(module, "divide", divide);
  define(module, "pow", pow);
  define(module, "floor_divide", floor_divide);
  define(module, "remainder", remainder);
  define(module, "maximum", maximum);
  define(module, "minimum", minimum);
  define(module, "atan2", atan2);
  define(module, "hypot", hypot);
  define(module, "logaddexp", logaddexp);
  define(module, "copysign", copysign);
  define(module, "nextafter", nextafter);
  define(module, "equal", equal);
  define(module, "not_equal", not_equal);
  define(module, "less", less);
  define(module, "less_equal", less_equal);
  define(module, "greater", greater);
  define(module, "greater_equal", greater_equal);
  define(module, "logical_and", logical_and);
  define(module, "logical_or", logical_or);
  define(module, "logical_xor", logical_xor);
  define(module, "bitwise_and", bitwise_and);
  define(module, "bitwise_or", bitwise_or);
  define(module, "bitwise_xor", bitwise_xor);
  define(module, "bitwise_left_shift", bitwise_left_shift);
  define(module, "bitwise_right_shift", bitwise_right_shift);
  define(module, "make_complex", make_complex);
  define(module, "where", where);
  define(module, "clip", clip);
  define(module, "isclose", isclose);
  define(module, "relu", relu);
  define(module, "sigmoid", sigmoid);
}

void bind_structural(nb::module_& module) {
  define<DType, DType, DType>(module, "promote_types", result_type);
  define<DType, const std::vector<TensorLike>&>(module, "result_type", result_type);
  define(module, "default_float", default_float);
  define(module, "astype", astype);

  define(module, "asarray", asarray);
  define<Tensor, const Tensor&>(module, "copy", copy);
  define(module, "full", full);
  define(module, "zeros", zeros);
  define(module, "ones", ones);
  define(module, "full_like", full_like);
  define(module, "zeros_like", zeros_like);
  define(module, "ones_like", ones_like);
  define(module, "arange", arange);
  define(module, "linspace", linspace);
  define(module, "eye", eye);
  define(module, "tril", tril);
  define(module, "triu", triu);
  define(module, "meshgrid", meshgrid);

  define(module, "index", index);
  define(module, "assign", assign);
  define(module, "copyto", copyto);
  define(module, "take", take);
  define(module, "take_along_axis", take_along_axis);
  define(module, "strides", strides);
  define(module, "as_strided", as_strided);

  define(module, "reshape", reshape);
  define(module, "permute_dims", permute_dims);
  define(module, "swapaxes", swapaxes);
  define(module, "matrix_transpose", matrix_transpose);
  define(module, "moveaxis", moveaxis);
  define(module, "expand_dims", expand_dims);
  define(module, "squeeze", squeeze);
  define(module, "flip", flip);
  define(module, "diagonal", diagonal);
  define(module, "broadcast_to", broadcast_to);
  define(module, "broadcast_arrays", broadcast_arrays);
  define(module, "unstack", unstack);
  define(module, "split", split);
  define(module, "broadcast_shapes", broadcast_shapes);
  define(module, "concat", concat);
  define(module, "stack", stack);
  define(module, "tile", tile);
  define(module, "repeat", repeat);
  define(module, "roll", roll);
  define(module, "pad", pad);
}

void bind_reductions(nb::module_& module) {
  define(module, "sum", sum);
  define(module, "prod", prod);
  define(module, "cumulative_sum", cumulative_sum);
  define(module, "cumulative_prod", cumulative_prod);
  define(module, "min", min);
  define(module, "max", max);
  define(module, "all", all);
  define(module, "any", any);
  define(module, "count_nonzero", count_nonzero);
  define(module, "mean", mean);
  define(module, "var", var);
  define(module, "stddev", stddev);
  define(module, "median", median);
  define(module, "quantile", quantile);
  define(module, "nansum", nansum);
  define(module, "nanprod", nanprod);
  define(module, "nanmin", nanmin);
  define(module, "nanmax", nanmax);
  define(module, "nanmean", nanmean);
  define(module, "nanvar", nanvar);
  define(module, "nanstd", nanstd);
  define(module, "nanmedian", nanmedian);
  define(module, "nanquantile", nanquantile);
  define(module, "diff", diff);
  define(module, "softmax", softmax);

  define(module, "argmax", argmax);
  define(module, "argmin", argmin);
  define(module, "nanargmax", nanargmax);
  define(module, "nanargmin", nanargmin);
  define(module, "sort", sort);
  define(module, "argsort", argsort);
  define(module, "searchsorted", searchsorted);
  define(module, "nonzero", nonzero);
  define(
      module, "unique_all", +[](const Tensor& x) {
        const Unique found = unique_all(x);
        return std::vector{found.values, found.indices, found.inverse_indices, found.counts};
      });

  define(module, "matmul", matmul);
  define(module, "tensordot", tensordot);
  define(module, "vecdot", vecdot);
  define(module, "einsum", einsum);
}

nb::object call_compiled(const CompiledFunction& function, nb::handle arguments) {
  std::vector<Tensor> tensors = convert(arguments, As<std::vector<Tensor>>());
  {
    const nb::gil_scoped_release released;
    tensors = function(tensors);
  }
  return to_python(tensors);
}

void bind_evaluation(nb::module_& module) {
  define<void, const std::vector<Tensor>&>(module, "eval", eval);
  define(module, "inspect", inspect);
  nb::class_<CompiledFunction>(module, "CompiledFunction").def("__call__", call_compiled);
  module.def("compile", [](nb::handle body) { return compile(convert(body, As<TensorFunction>())); });
}

}  // namespace

void bind_arrays(nb::module_& parent) {
  nb::module_ module = parent.def_submodule("arrays");
  bind_conversions(module);
  bind_elementwise(module);
  bind_structural(module);
  bind_reductions(module);
  bind_evaluation(module);
}

}  // namespace treadle::python
