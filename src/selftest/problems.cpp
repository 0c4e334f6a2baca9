#include <cmath>

#include "base/format.h"
#include "ops/attention.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/matmul.h"
#include "ops/pool.h"
#include "ops/recurrent.h"
#include "ops/reduce.h"
#include "ops/views.h"
#include "reference/pool.h"
#include "reference/products.h"
#include "reference/recurrent.h"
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

void add_matmuls(Problems& problems) {
  for (const DType dtype : {f16, bf16, f32, f64}) {
    problems.push_back({"matmul",
                        "product",
                        dtype,
                        {{2, 67, 136}, {136, 72}},
                        [](Values in) { return ops::matmul(in[0], in[1]); },
                        [](Arrays in) { return reference::matmul(in[0], in[1]); }});
  }
  for (const DType dtype : {f16, f32}) {
    problems.push_back(
        {"matmul",
         "transposed, with a bias",
         dtype,
         {{1031, 33}, {45, 1031}, {45}},
         [](Values in) { return ops::matmul(ops::swap_axes(in[0], 0, 1), ops::swap_axes(in[1], 0, 1)) + in[2]; },
         [](Arrays in) {
           return zip(reference::matmul(transpose(in[0], {1, 0}), transpose(in[1], {1, 0})), in[2], std::plus());
         }});
  }
}

Problem convolution(DType dtype, const Sizes& x, const Sizes& weights, int64_t stride, int64_t pad) {
  const Sizes strides(x.size() - 2, stride);
  const Sizes pads(x.size() - 2, pad);
  const int64_t groups = x[1] / weights[1];
  const ops::ConvOptions options{strides, {}, {pads.begin(), pads.end()}, {pads.begin(), pads.end()}, groups};
  const reference::ConvolutionWindow window{strides, Sizes(strides.size(), 1), pads, pads};
  return {"conv",
          formatted("stride {}, pad {}", stride, pad),
          dtype,
          {x, weights},
          [=](Values in) { return ops::conv(in[0], in[1], options); },
          [=](Arrays in) { return convolve(in[0], in[1], window, groups); }};
}

void add_convolutions(Problems& problems) {
  problems.push_back(convolution(f16, {2, 40, 11, 13}, {24, 40, 3, 3}, 1, 1));
  problems.push_back(convolution(bf16, {1, 64, 9, 9}, {72, 64, 1, 1}, 1, 0));
  problems.push_back(convolution(f32, {1, 3, 23, 21}, {17, 3, 7, 7}, 2, 3));
  problems.push_back(convolution(f32, {2, 16, 15, 9}, {16, 1, 3, 3}, 1, 1));
  problems.push_back(convolution(f64, {1, 6, 5, 7, 6}, {10, 3, 2, 3, 2}, 1, 1));
}

void add_attention(Problems& problems) {
  for (const DType dtype : {f16, f32}) {
    problems.push_back({"attention",
                        "with a bias",
                        dtype,
                        {{2, 37, 64}, {2, 75, 64}, {2, 75, 64}, {1, 75}},
                        [](Values in) { return ops::attention(in[0], in[1], in[2], {.scale = 0.125, .bias = in[3]}); },
                        [](Arrays in) { return reference::attention(in[0], in[1], in[2], in[3], 0.125); }});
  }
}

Problem pooling(bool is_max, DType dtype, const Sizes& x, int64_t size, int64_t stride, int64_t pad) {
  const size_t axes = x.size() - 2;
  using List = std::vector<ops::Expr>;
  const ops::PoolOptions options{List(axes, size), List(axes, stride), {}, List(axes, pad), List(axes, pad)};
  const reference::PoolWindow window{Sizes(axes, size), Sizes(axes, stride), Sizes(axes, 1), Sizes(axes, pad),
                                     Sizes(axes, pad)};
  return {
      "pool",
      formatted("{} of {}, stride {}, pad {}", is_max ? "max" : "average", size, stride, pad),
      dtype,
      {x},
      [=](Values in) { return is_max ? ops::max_pool(in[0], options) : ops::average_pool(in[0], options); },
      [=](Arrays in) { return is_max ? reference::max_pool(in[0], window) : reference::average_pool(in[0], window); }};
}

void add_pools(Problems& problems) {
  problems.push_back(pooling(false, f32, {2, 3, 21, 24}, 3, 1, 1));
  problems.push_back(pooling(true, f16, {1, 5, 19, 17}, 3, 2, 1));
  problems.push_back(pooling(false, f32, {1, 2, 35, 33}, 11, 1, 5));
  problems.push_back(pooling(false, f16, {3, 9, 7, 7}, 7, 1, 0));
  problems.push_back(pooling(true, f32, {1, 2, 7, 9, 8}, 2, 2, 0));
}

Problem recurrence(const char* name, ops::Cell::Kind kind, DType dtype, int64_t batch, int64_t hidden) {
  // Larger recurrent weights would magnify rounding errors from step to step.
  constexpr double damping = 1.0 / 16;
  const ops::Cell cell{kind};
  const int64_t rows = cell.gates() * hidden;
  return {"recurrent",
          name,
          dtype,
          {{5, batch, 8}, {1, rows, 8}, {1, rows, hidden}, {1, 2 * rows}},
          [=](Values in) { return ops::recurrent({in[0], in[1], in[2] * damping, in[3]}, {cell})[0]; },
          [=](Arrays in) {
            return reference::recurrent({in[0], in[1], map(in[2], [](double r) { return r * damping; }), in[3]})[0];
          }};
}

void add_recurrences(Problems& problems) {
  problems.push_back(recurrence("RNN", ops::Cell::Kind::rnn, f32, 3, 21));
  problems.push_back(recurrence("GRU", ops::Cell::Kind::gru, f32, 1, 32));
  problems.push_back(recurrence("LSTM", ops::Cell::Kind::lstm, f16, 8, 64));
}

}  // namespace

std::vector<Problem> all_problems() {
  Problems problems;
  add_pointwise(problems);
  add_reductions(problems);
  add_matmuls(problems);
  add_convolutions(problems);
  add_attention(problems);
  add_pools(problems);
  add_recurrences(problems);
  for (const auto part : {line_problems, irregular_problems, solver_problems, gradient_problems})
    std::ranges::move(part(), std::back_inserter(problems));
  return problems;
}

}  // namespace treadle::diagnosis
