#include "ops/recurrent.h"

#include <algorithm>
#include <cmath>

#include "base/format.h"
#include "codegen/ptx/target.h"
#include "onnx/operators/recurrent_activations.h"
#include "reference/recurrent.h"
#include "support/errors.h"
#include "support/graphs.h"
#include "support/ptxas.h"

namespace treadle::testing {
namespace {

TREADLE_DEVICE_SUITE(Recurrent, GraphTest);

using ops::Activation;
using ops::Cell;
using ops::Direction;
using reference::Array;
using enum Cell::Kind;

struct RecurrentCase {
  ops::RecurrentOptions options;
  int64_t steps;
  int64_t batch;
  int64_t hidden;
  DType dtype = DType::f32;
  std::string_view given = "b";  ///< Letters for bias, lengths, initial h and c, and peepholes.
  bool symbolic = false;
};

reference::RecurrentLayer random_layer(const RecurrentCase& c) {
  constexpr int64_t inputs = 6;
  const Cell& cell = c.options.cell;
  const int64_t directions = c.options.direction == Direction::bidirectional ? 2 : 1;
  const int64_t rows = cell.gates() * c.hidden;
  const auto if_given = [&](char letter, const Shape& shape) {
    return c.given.find(letter) != std::string_view::npos ? std::optional(Array::random(shape, c.dtype, letter, 0.5))
                                                          : std::nullopt;
  };
  reference::RecurrentLayer layer{
      .x = Array::random({c.steps, c.batch, inputs}, c.dtype, 1),
      .w = Array::random({directions, rows, inputs}, c.dtype, 2, 0.5),
      .r = Array::random({directions, rows, c.hidden}, c.dtype, 3, 1.5 / std::sqrt(c.hidden)),
      .bias = if_given('b', {directions, 2 * rows}),
      .lengths = if_given('l', {c.batch}),
      .initial_h = if_given('h', {directions, c.batch, c.hidden}),
      .initial_c = if_given('c', {directions, c.batch, c.hidden}),
      .peepholes = if_given('p', {directions, 3 * c.hidden}),
      .reverse = c.options.direction == Direction::reverse,
      .clip = cell.clip.value_or(INFINITY),
      .linear_before_reset = cell.linear_before_reset,
      .input_forget = cell.input_forget};
  for (const auto& [kind, alpha, beta] : cell.activations) {
    const auto named =
        std::ranges::find(onnx::named_activations, kind, [](const auto& each) { return each.defaults.kind; });
    layer.activations.push_back(reference::activation(named->name, alpha, beta));
  }
  // Unsorted, with an empty and a full one.
  for (int64_t row = 0; layer.lengths && row < c.batch; ++row)
    layer.lengths->elements[row] =
        static_cast<double>(row == 1 ? 0 : c.steps - row * 2 % std::max<int64_t>(c.steps, 1));
  return layer;
}

Tensor to_tensor(const Array& array, DType dtype) {
  std::string bytes(byte_size(dtype, std::ssize(array.elements)), '\0');
  for (int64_t i = 0; i < std::ssize(array.elements); ++i)
    Scalar::from_double(dtype, array.elements[i]).write(bytes.data(), i);
  return Tensor::from_bytes(dtype, array.shape, bytes.data(), bytes.size());
}

/// A layer as a function's arguments and tracer, and what it should give.
struct Call {
  Call(const RecurrentCase& c, const reference::RecurrentLayer& layer) : expected(reference::recurrent(layer)) {
    const auto laid_out = [&](const Array& array) {
      if (!c.options.batch_first) return array;
      return array.shape.size() == 4 ? transpose(array, {2, 0, 1, 3}) : transpose(array, {1, 0, 2});
    };
    using Inputs = ops::RecurrentInputs;
    std::vector<ops::Value Inputs::*> fields;
    const auto pass = [&](ops::Value Inputs::* field, const std::optional<Array>& array, bool has_batch = false) {
      if (!array) return;
      fields.push_back(field);
      arguments.push_back(
          to_tensor(has_batch ? laid_out(*array) : *array, field == &Inputs::lengths ? DType::i32 : c.dtype));
    };
    pass(&Inputs::x, layer.x, true);
    pass(&Inputs::w, layer.w);
    pass(&Inputs::r, layer.r);
    pass(&Inputs::bias, layer.bias);
    pass(&Inputs::lengths, layer.lengths);
    pass(&Inputs::initial_h, layer.initial_h, true);
    pass(&Inputs::initial_c, layer.initial_c, true);
    pass(&Inputs::peepholes, layer.peepholes);
    for (Array& array : expected) array = laid_out(array);
    tracer = [fields, options = c.options](std::span<const ops::Value> given) {
      Inputs inputs;
      for (size_t i = 0; i < fields.size(); ++i) inputs.*fields[i] = given[i];
      return ops::recurrent(inputs, options);
    };
    tolerance = c.dtype == DType::f64 ? 1e-12 : c.dtype == DType::f32 ? 1e-5 : c.dtype == DType::f16 ? 2e-3 : 2e-2;
  }

  void check(const std::vector<Tensor>& outputs) const {
    ASSERT_EQ(outputs.size(), expected.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      EXPECT_EQ(outputs[i].shape(), expected[i].shape);
      EXPECT_TRUE(is_close(outputs[i], expected[i].elements, tolerance)) << "output " << i;
    }
  }

  std::vector<Tensor> arguments;
  graph::Function::Tracer tracer;
  std::vector<Array> expected;
  double tolerance;
};

constexpr Direction both = Direction::bidirectional;

const std::vector<RecurrentCase> small_cases{
    {{{rnn}}, 5, 1, 32},
    {{{rnn}, Direction::reverse, true}, 4, 5, 37, DType::f32, "blh", true},
    {{{.kind = gru, .clip = 0.4}, both}, 3, 3, 20, DType::f32, "blh"},
    {{{.kind = gru, .linear_before_reset = true}, both, true}, 4, 3, 35, DType::f16, "bh", true},
    {{{lstm}, both}, 3, 4, 18, DType::f32, "blhcp", true},
    {{{.kind = lstm, .input_forget = true}}, 3, 2, 9, DType::f64, "cp"},
    {{{gru}}, 2, 18, 24, DType::bf16, "l"},
    {{{lstm}}, 0, 2, 3, DType::f32, "bh"},
    {{{gru}}, 2, 0, 3},
};

/// These fill a GPU's registers and shared memory, or take several waves.
const std::vector<RecurrentCase> large_cases{
    {{{lstm}, both}, 9, 3, 250, DType::f32, "blhcp"},
    {{{gru}}, 7, 70, 515, DType::f32, "blh", true},
    {{{lstm}}, 6, 100, 1000, DType::f16, "blhc"},
    {{{rnn}, both}, 8, 40, 700, DType::bf16, "bl"},
    {{{rnn}}, 5, 1, 3900},
    {{{gru}}, 40, 2, 300, DType::f64},
};

TEST_P(Recurrent, EveryVariantMatchesFloat64) {
  std::vector<RecurrentCase> cases = small_cases;
  if (device_name().starts_with("cuda")) cases.insert(cases.end(), large_cases.begin(), large_cases.end());
  for (const RecurrentCase& c : cases) {
    if (c.dtype == DType::f64 && !capabilities().float64) continue;
    SCOPED_TRACE(
        formatted("{} gates, {} steps of {} x {} in {}", c.options.cell.gates(), c.steps, c.batch, c.hidden, c.dtype));
    const Call call(c, random_layer(c));
    for_each_variant(
        "recurrent", call.arguments, call.tracer, [&](const auto& outputs) { call.check(outputs); }, {},
        c.symbolic ? Sizes::symbolic : Sizes::fixed);
  }
}

TEST_P(Recurrent, WeightsThatLeaveTheRegistersMatchFloat64) {
  const RecurrentCase c{{{lstm}}, 2, 1, 150};
  const Call call(c, random_layer(c));
  graph::Options options;
  options.kernels.variants["recurrent"] = "workgroup:invocations=192,lanes=1,units=1,rows=1";
  call.check(make_function(call.arguments, call.tracer, options)->run(call.arguments));
}

TEST_P(Recurrent, EachDirectionHasItsOwnActivations) {
  using enum Activation::Kind;
  const std::vector<std::vector<Activation>> lists{
      {{hard_sigmoid, 0.3, 0.4}, {elu, 0.7}, {softsign}, {sigmoid}, {leaky_relu, 0.2}, {scaled_tanh, 1.2, 0.6}},
      {{softplus}, {thresholded_relu, 0.25}, {affine, 0.5, -0.1}, {relu}, {tanh}, {affine, 0.3, 0.2}}};
  for (const std::vector<Activation>& activations : lists) {
    const RecurrentCase c{{{lstm, activations}, both}, 3, 2, 7};
    const Call call(c, random_layer(c));
    call.check(make_function(call.arguments, call.tracer)->run(call.arguments));
  }
}

TEST_P(Recurrent, NanStaysInItsSequence) {
  const RecurrentCase c{{{rnn}}, 3, 2, 21, DType::f32, "h"};
  reference::RecurrentLayer layer = random_layer(c);
  layer.initial_h->elements[0] = NAN;
  const Call call(c, layer);
  for_each_variant("recurrent", call.arguments, call.tracer, [&](const auto& outputs) { call.check(outputs); });
}

TEST_P(Recurrent, OnePlanServesEveryLength) {
  std::unique_ptr<graph::Function> function;
  std::vector<std::shared_ptr<const graph::Plan>> plans;
  for (const int64_t steps : {10, 11, 13}) {
    const RecurrentCase c{{{lstm}, Direction::reverse}, steps, 2, 5};
    const Call call(c, random_layer(c));
    if (!function) function = make_function(call.arguments, call.tracer, {}, Sizes::symbolic);
    call.check(function->run(call.arguments));
    std::vector<Shape> shapes;
    for (const Tensor& argument : call.arguments) shapes.push_back(argument.shape());
    plans.push_back(function->plan_for(shapes)->plan);
  }
  EXPECT_EQ(plans[1], plans[2]);
}

TEST_P(Recurrent, BadInputsAreNamed) {
  const RecurrentCase c{{{gru}}, 3, 2, 4, DType::f32, "lh"};
  const Call call(c, random_layer(c));
  const auto run_with = [&](size_t position, const Array& array, DType dtype) {
    std::vector<Tensor> arguments = call.arguments;
    arguments[position] = to_tensor(array, dtype);
    return make_function(arguments, call.tracer)->run(arguments)[0].to_host();
  };
  EXPECT_ERROR(run_with(1, Array::zeros({1, 8, 6}), DType::f32), InvalidArgument, "W must have shape");
  EXPECT_ERROR(run_with(4, Array::zeros({1, 2, 4}), DType::f16), InvalidArgument, "initial_h must be");
  for (const double length : {-1, 4})
    EXPECT_ERROR(run_with(3, {{2}, {1, length}}, DType::i32), InvalidArgument, "a sequence length is");
}

TEST(RecurrentOnHopper, LargeLayersDoNotSpill) {
  if (!has_ptxas()) GTEST_SKIP() << "no ptxas";
  const ir::Capabilities capabilities = ptx::capabilities_of(90);
  const kernels::Options options;
  for (const RecurrentCase& c : large_cases) {
    kernels::Recipe recipe(capabilities, options, {});
    const auto input = [&](const sym::Shape& shape) {
      const sym::AxisOrder order = sym::row_major_order(shape.size());
      return kernels::Input::from(recipe.scratch(c.dtype, shape, order), shape, order);
    };
    const auto output = [&](const sym::Shape& shape) {
      return kernels::Output::to(input(shape).strided.value(), shape, sym::row_major_order(shape.size()));
    };
    const Cell cell{c.options.cell.kind, std::vector<Activation>(c.options.cell.activation_count())};
    kernels::recurrent(recipe, {.cell = cell,
                                .steps = c.steps,
                                .batch = c.batch,
                                .hidden = static_cast<int>(c.hidden),
                                .projected = input({c.steps, c.batch, cell.gates() * c.hidden}),
                                .weights = input({1, cell.gates() * c.hidden, c.hidden}),
                                .sequence = output({c.steps, 1, c.batch, c.hidden}),
                                .final_hidden = output({1, c.batch, c.hidden})});
    EXPECT_GT(assemble(recipe.passes().back().kernel.value(), 90).registers, 0);
  }
}

}  // namespace
}  // namespace treadle::testing
