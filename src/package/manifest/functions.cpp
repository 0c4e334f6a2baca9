#include "package/manifest/functions.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/dtype.h"
#include "base/error.h"
#include "base/math.h"
#include "jinja/operators.h"
#include "package/manifest/types.h"

namespace treadle::package {
namespace {

using jinja::List;
using jinja::Runtime;
using jinja::Value;

/// Reduced modulo the rank, even when it is too large.
size_t wrap_axis(const Value& axis, int64_t rank) { return rank > 0 ? floor_mod(axis.integer(), rank) : 0; }

size_t checked_axis(const Value& axis, int64_t rank) {
  require(axis.integer() >= -rank && axis.integer() < rank, "there is no axis {} in rank {}", axis.integer(), rank);
  return wrap_axis(axis, rank);
}

double product_between(const List& shape, size_t first, size_t end) {
  double product = 1;
  for (size_t i = first; i < std::min(end, shape.size()); ++i) product *= shape[i].number();
  return product;
}

double outer_size(const List& a) { return product_between(a[0].list(), 0, wrap_axis(a[1], std::ssize(a[0].list()))); }
double inner_size(const List& a) {
  return product_between(a[0].list(), wrap_axis(a[1], std::ssize(a[0].list())) + 1, SIZE_MAX);
}

double log2_ceiling(double x) {
  if (!(x > 1) || std::isinf(x)) return x > 1 ? x : 0;
  int exponent = 0;
  return std::frexp(x, &exponent) == 0.5 ? exponent - 1 : exponent;
}

template <bool is_greatest>
Value extremum(Runtime& /*runtime*/, const List& a) {
  double best = a[0].number();
  for (const Value& value : a) {
    if (std::isnan(value.number()) || (is_greatest ? value.number() > best : value.number() < best))
      best = value.number();
  }
  return best;
}

Value size_of_axis(Runtime& /*runtime*/, const List& a) {
  const List& shape = a[0].list();
  return shape.empty() ? Value() : shape[wrap_axis(a[1], std::ssize(shape))];
}

template <bool is_prefix>
Value cut_shape(Runtime& /*runtime*/, const List& a) {
  const List& shape = a[0].list();
  const auto cut = shape.begin() + std::clamp<int64_t>(a[1].integer(), 0, std::ssize(shape));
  return is_prefix ? List(shape.begin(), cut) : List(cut, shape.end());
}

size_t checked_count(const Runtime& runtime, const Value& count) {
  require(count.integer() >= 0, "a count cannot be negative, got {}", count.integer());
  runtime.check_items(count.number());
  return count.integer();
}

Value reversed_axes(Runtime& runtime, const List& a) {
  List axes;
  for (size_t axis = checked_count(runtime, a[0]); axis-- > 0;) axes.emplace_back(axis);
  return axes;
}

Value move_axis(Runtime& /*runtime*/, const List& a) {
  List shape = a[0].list();
  const auto from = static_cast<ptrdiff_t>(checked_axis(a[1], std::ssize(shape)));
  const auto to = static_cast<ptrdiff_t>(checked_axis(a[2], std::ssize(shape)));
  shape.erase(shape.begin() + from);
  shape.insert(shape.begin() + to, a[0].list()[from]);
  return shape;
}

Value permute_shape(Runtime& /*runtime*/, const List& a) {
  const List& shape = a[0].list();
  std::set<size_t> used;
  List permuted;
  for (const Value& axis : a[1].list())
    permuted.push_back(shape[*used.insert(checked_axis(axis, std::ssize(shape))).first]);
  require(used.size() == shape.size() && permuted.size() == shape.size(), "the axes are not a permutation");
  return permuted;
}

double size_from_end(const List& shape, size_t back) {
  return back <= shape.size() ? shape[shape.size() - back].number() : 1;
}

List broadcast_lists(const List& a, const List& b) {
  List shape;
  for (size_t back = std::max(a.size(), b.size()); back > 0; --back) {
    const double x = size_from_end(a, back);
    const double y = size_from_end(b, back);
    require(x == y || x == 1 || y == 1, "the sizes {} and {} do not broadcast", x, y);
    shape.emplace_back(x == 1 ? y : x);
  }
  return shape;
}

Value is_broadcastable(Runtime& /*runtime*/, const List& a) {
  const List& from = a[0].list();
  for (size_t back = 1; back <= from.size(); ++back) {
    if (size_from_end(from, back) != 1 && size_from_end(from, back) != size_from_end(a[1].list(), back)) return false;
  }
  return from.size() <= a[1].list().size();
}

Value matmul_shape(Runtime& /*runtime*/, const List& a) {
  const List& left = a[0].list();
  const List& right = a[1].list();
  require(!left.empty() && !right.empty(), "a scalar has no matrix product");
  const double depth = size_from_end(right, std::min<size_t>(right.size(), 2));
  require(left.back().number() == depth, "the inner sizes {} and {} differ", left.back().number(), depth);
  const auto batch = [](const List& shape) {
    return List(shape.begin(), shape.end() - std::min<ptrdiff_t>(std::ssize(shape), 2));
  };
  List shape = broadcast_lists(batch(left), batch(right));
  if (left.size() > 1) shape.push_back(left[left.size() - 2]);
  if (right.size() > 1) shape.push_back(right.back());
  return shape;
}

Value same_shape(Runtime& runtime, const List& a) {
  return a[0].is_list() && a[1].is_list() &&
         std::ranges::equal(a[0].list(), a[1].list(),
                            [&](const Value& x, const Value& y) { return are_equal(runtime, x, y); });
}

/// The size of `axes` if it is not there.
size_t position_of_axis(const List& axes, const Value& axis, int64_t rank) {
  return std::ranges::find(axes, wrap_axis(axis, rank), [&](const Value& item) { return wrap_axis(item, rank); }) -
         axes.begin();
}

Value has_axis(Runtime& /*runtime*/, const List& a) {
  return a[0].is_list() && position_of_axis(a[0].list(), a[1], a[2].integer()) < a[0].list().size();
}

Value axis_value(Runtime& /*runtime*/, const List& a) {
  if (!a[0].is_list() || !a[1].is_list()) return a[4];
  const size_t position = position_of_axis(a[1].list(), a[2], a[3].integer());
  return position < std::min(a[0].list().size(), a[1].list().size()) ? a[0].list()[position] : a[4];
}

Value is_unique_integer_list(Runtime& /*runtime*/, const List& a) {
  const int64_t modulus = a.size() > 3 ? a[3].integer() : 0;
  std::set<int64_t> seen;
  return a[0].is_list() && std::ranges::all_of(a[0].list(), [&](const Value& item) {
           return item.is_number() && retag_numbers(item).is_integer() && item.number() >= a[1].number() &&
                  item.number() < a[2].number() &&
                  seen.insert(modulus > 0 ? floor_mod(item.integer(), modulus) : item.integer()).second;
         });
}

Value pick(Runtime& /*runtime*/, const List& a) {
  for (const Value& pair : a[0].list()) {
    require(pair.list().size() == 2, "expected pairs of a condition and a value");
    if (is_true(pair.list()[0])) return pair.list()[1];
  }
  return a.size() > 1 ? a[1] : Value();
}

DType dtype_named(const Value& name) {
  const auto dtype = find_dtype_or_wgsl(name.string());
  if (!dtype) name.refuse("the name of a type");
  return *dtype;
}

struct ManifestFunction {
  const char* name;
  size_t least_arguments;
  Value (*body)(Runtime&, const List& a);
};

constexpr ManifestFunction function_table[] = {
    {"ceil", 1, [](Runtime&, const List& a) -> Value { return std::ceil(a[0].number()); }},
    {"floor", 1, [](Runtime&, const List& a) -> Value { return std::floor(a[0].number()); }},
    {"min", 1, extremum<false>},
    {"max", 1, extremum<true>},
    {"pow", 2, [](Runtime&, const List& a) -> Value { return std::pow(a[0].number(), a[1].number()); }},
    {"ceilDiv", 2, [](Runtime&, const List& a) -> Value { return std::ceil(a[0].number() / a[1].number()); }},
    {"log2ceil", 1, [](Runtime&, const List& a) -> Value { return log2_ceiling(a[0].number()); }},
    {"pow2ceil", 1, [](Runtime&, const List& a) -> Value { return std::exp2(log2_ceiling(a[0].number())); }},
    {"numel", 1, [](Runtime&, const List& a) -> Value { return product_between(a[0].list(), 0, SIZE_MAX); }},
    {"dim", 2, size_of_axis},
    {"outer", 2, [](Runtime&, const List& a) -> Value { return outer_size(a); }},
    {"inner", 2, [](Runtime&, const List& a) -> Value { return inner_size(a); }},
    {"rows", 2, [](Runtime&, const List& a) -> Value { return outer_size(a) * inner_size(a); }},
    {"prefix", 2, cut_shape<true>},
    {"suffix", 2, cut_shape<false>},
    {"fill", 2, [](Runtime& runtime, const List& a) -> Value { return List(checked_count(runtime, a[1]), a[0]); }},
    {"moveAxis", 3, move_axis},
    {"permuteShape", 2, permute_shape},
    {"reversedAxes", 1, reversed_axes},
    {"broadcastShape", 2, [](Runtime&, const List& a) -> Value { return broadcast_lists(a[0].list(), a[1].list()); }},
    {"matmulShape", 2, matmul_shape},
    {"broadcastable", 2, is_broadcastable},
    {"sameShape", 2, same_shape},
    {"hasAxis", 3, has_axis},
    {"axisValue", 5, axis_value},
    {"isUniqueIntList", 3, is_unique_integer_list},
    {"has", 2,
     [](Runtime&, const List& a) -> Value { return a[0].is_object() && !a[0].object()[a[1].string()].is_undefined(); }},
    {"dtypeBytes", 1, [](Runtime&, const List& a) -> Value { return byte_width(buffer_type(dtype_named(a[0]))); }},
    {"onnxDtypeCode", 1, [](Runtime&, const List& a) -> Value { return onnx_code(dtype_named(a[0])); }},
    {"pick", 1, pick},
};

Value call_function(const ManifestFunction& function, Runtime& runtime, const List& arguments) {
  return with_context(function.name, [&] {
    require(arguments.size() >= function.least_arguments, "it takes {} arguments, got {}", function.least_arguments,
            arguments.size());
    for (const Value& argument : arguments) runtime.spend(argument.is_list() ? std::ssize(argument.list()) : 0);
    const Value result = function.body(runtime, arguments);
    runtime.check_bytes(static_cast<double>(result.weight()));
    runtime.spend(result.weight() / Value::item_weight);
    return retag_numbers(result);
  });
}

}  // namespace

const jinja::Scope& manifest_functions() {
  static const jinja::Scope scope = [] {
    jinja::Object names{{"DISPATCH_FOLD_WIDTH", 65535}};
    for (const ManifestFunction& function : function_table) {
      names.set(function.name, Value::function([&function](Runtime& runtime, const jinja::Arguments& arguments) {
                  return call_function(function, runtime, arguments.positional);
                }));
    }
    return jinja::Scope{names};
  }();
  return scope;
}

bool is_reserved_name(std::string_view name) {
  constexpr std::string_view others[] = {"shapes",  "ranks",  "tensorDtypes", "dtypes",   "logicalDtypes",
                                         "present", "attrs",  "args",         "tunables", "repeat",
                                         "derive",  "device", "f16Ok"};
  return manifest_functions().find(name) != nullptr || std::ranges::count(others, name) != 0;
}

}  // namespace treadle::package
