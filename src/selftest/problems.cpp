#include <cmath>

#include "base/format.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/reduce.h"
#include "ops/views.h"
#include "reference/reduce.h"
#include "selftest/problem.h"

namespace treadle::diagnosis {
namespace {

using enum DType;
using ops::operator+, ops::operator*, ops::operator/;
using Problems = std::vector<Problem>;

void add_pointwise(Problems& problems) {
  // One formula for both sides: its functions are found in `ops` for a value, and in `std` for a number.
  const auto functions = [](const auto& x, const auto& y) {
    using ops::cos, ops::erf, ops::exp, ops::log, ops::pow, ops::sin, ops::sqrt, ops::tanh;
    using std::cos, std::erf, std::exp, std::log, std::pow, std::sin, std::sqrt, std::tanh;
    return exp(x) * erf(y) + tanh(x * 3) + log(x + 2) * sin(y * 4) + cos(x) / sqrt(y + 2) + pow(x + 2, y);
  };
  for (const DType dtype : {f32, f64, f16, bf16}) {
    problems.push_back({"pointwise",
                        "functions",
                        dtype,
                        {{37, 104}, {104}},
                        [=](Values in) { return ops::cast(functions(ops::widen(in[0]), ops::widen(in[1])), dtype); },
                        [=](Arrays in) { return zip(in[0], in[1], functions); }});
  }
  for (const DType dtype : {i8, i16, i32, i64}) {
    problems.push_back(
        {"pointwise",
         "transpose and divide",
         dtype,
         {{5, 33, 19}},
         [](Values in) { return ops::transpose(in[0], {2, 0, 1}) / 7; },
         [](Arrays in) { return map(transpose(in[0], {2, 0, 1}), [](double x) { return std::trunc(x / 7); }); }});
  }
  problems.push_back({"pointwise",
                      "gather",
                      i32,
                      {{101, 13}, {29}},
                      [](Values in) { return ops::take(in[0], in[1], 0); },
                      [](Arrays in) {
                        return Array::tabulate({29, 13}, [&](const Sizes& at) {
                          return in[0][{(static_cast<int64_t>(in[1].elements[at[0]]) + 101) % 101, at[1]}];
                        });
                      }});
}

void add_reductions(Problems& problems) {
  for (const auto& [dtype, shape, axis] :
       {std::tuple(f32, Sizes{3, 9001}, 1), {f32, {601, 35}, 0}, {i64, {7, 333}, 1}, {f64, {7, 333}, 1}}) {
    const Sizes axes{axis};
    problems.push_back({"reduce",
                        formatted("sum over axis {}", axis),
                        dtype,
                        {shape},
                        [=](Values in) { return ops::sum(in[0], axes); },
                        [=](Arrays in) { return reference::sum(in[0], axes); }});
  }
  problems.push_back({"reduce",
                      "max",
                      bf16,
                      {{9, 5, 77}},
                      [](Values in) { return ops::max(in[0], {0, 2}); },
                      [](Arrays in) { return reference::max(in[0], {0, 2}); }});
  for (const DType dtype : {f32, f16}) {
    problems.push_back({"reduce",
                        "softmax",
                        dtype,
                        {{19, 200}},
                        [](Values in) { return ops::softmax(in[0], {1}); },
                        [](Arrays in) { return reference::softmax(in[0], {1}); }});
  }
}

}  // namespace

std::vector<Problem> all_problems() {
  Problems problems;
  add_pointwise(problems);
  add_reductions(problems);
  return problems;
}

}  // namespace treadle::diagnosis
