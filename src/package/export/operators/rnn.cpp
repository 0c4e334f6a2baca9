// One trace serves every direction, layout and activation, and both optional inputs: all are template values.
#include <algorithm>
#include <array>
#include <cctype>

#include "graph/primitive.h"
#include "kernels/recurrent/recurrent.h"
#include "onnx/operators/recurrent_activations.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/views.h"
#include "package/export/operator.h"
#include "package/export/operators/catalogue.h"

namespace treadle::exporter {
namespace {

using kernel::Builder;
using kernel::Condition;
using kernel::Index;

/// An object of the expression language, with a member for each activation that takes so many numbers or more.
std::string activation_table(int numbers, FunctionRef<double(const kernels::Activation&)> value) {
  std::vector<std::string> members;
  for (const onnx::NamedActivation& activation : onnx::named_activations) {
    std::string name(activation.name);
    for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
    if (activation.parameters >= numbers) members.push_back(formatted("'{}': {}", name, value(activation.defaults)));
  }
  return "{" + join(members) + "}";
}

std::vector<Parameter> rnn_parameters() {
  using enum Parameter::Kind;
  std::vector<Parameter> parameters{
      {"batch_first", "attrs.layout"},
      {"steps", "dim(shapes.x, batch_first)", size, true},
      {"batch", "dim(shapes.x, 1 - batch_first)", size},
      {"inputs", "dim(shapes.x, 2)", size},
      {"hidden", "dim(shapes.r, 2)", size},
      {"directions", "dim(shapes.w, 0)", size},
      {"forward_directions", "{'reverse': 0, 'bidirectional': 1, 'forward': 2}[attrs.direction]", natural},
      {"state_shape", "[batch, directions, hidden] if batch_first == 1 else [directions, batch, hidden]"},
      // Strides, in rows of X and of the states.
      {"step_stride", "1 if batch_first == 1 else batch", natural},
      {"sequence_stride", "steps if batch_first == 1 else 1", natural, true},
      {"state_stride", "directions if batch_first == 1 else 1", natural},
      {"has_sequence_lens", "1 if present.sequence_lens else 0", flag},
      {"has_initial_h", "1 if present.initial_h else 0", flag},
      {"has_clip", "1 if attrs.clip is defined else 0", flag},
      {"clip", "attrs.clip if has_clip == 1 else 0", real},
      {"activation_codes", activation_table(0, [](const auto& each) { return static_cast<int>(each.kind); })},
      {"activations", "attrs.activations + ['Tanh', 'Tanh']"},
      {"first_name", "activations[0] | lower"},
      {"last_name", "activations[directions - 1] | lower"},
      {"first_activation", "activation_codes.get(first_name, -1)", natural},
      {"last_activation", "activation_codes.get(last_name, -1)", natural},
      {"default_alphas", activation_table(1, [](const auto& each) { return each.alpha; })},
      {"default_betas", activation_table(2, [](const auto& each) { return each.beta; })},
  };
  // Only the activations that have an alpha or a beta take one from its list.
  for (const std::string number : {"alpha", "beta"}) {
    const auto about = [&](std::string_view pattern) { return formatted(pattern, number); };
    parameters.insert(
        parameters.end(),
        {{about("{}s"), about("attrs.activation_{0} if attrs.activation_{0} else []")},
         {about("last_{}_at"), about("1 if directions > 1 and has(default_{}s, first_name) else 0")},
         {about("first_{}"), about("{0}s[0] if ({0}s | length) > 0 else default_{0}s.get(first_name, 0)"), real},
         {about("last_{}"),
          about("{0}s[last_{0}_at] if ({0}s | length) > last_{0}_at else default_{0}s.get(last_name, 0)"), real}});
  }
  return parameters;
}

kernel::Value open_gate(const Symbols& symbols, const kernel::Value& sum, const Index& direction) {
  const Builder k(*sum.assembler());
  const auto real = [&](const std::string& name) { return k.scalar(name, DType::f32); };
  const auto own = [&](const std::string& number) {
    return select(equal(direction, 0), real("first_" + number), real("last_" + number));
  };
  const kernel::Variable result = k.variable(sum);
  k.when(symbols["has_clip"] > 0, [&] {
    const kernel::Value clip = real("clip");
    result.set(clamp(sum, -clip, clip));
  });
  const kernel::Value x = result.get();
  const kernel::Value alpha = own("alpha");
  const kernel::Value beta = own("beta");
  const Index& first = symbols["first_activation"];
  const Index& last = symbols["last_activation"];
  for (const onnx::NamedActivation& activation : onnx::named_activations) {
    const kernels::Activation::Kind kind = activation.defaults.kind;
    const int code = static_cast<int>(kind);
    // The template keeps only the one or two that the call names.
    k.when(equal(first, code) || equal(last, code), [&] {
      const kernel::Value is_own = equal(select(equal(direction, 0), first, last), code);
      result.set(select(is_own, activate(kind, x, alpha, beta), result.get()));
    });
  }
  return result.get();
}

/// Its inputs are the projection, R, the lengths and the initial state, and its results Y and Y_h.
class OpenRecurrence final : public graph::Scheduled {
 public:
  explicit OpenRecurrence(const Symbols& symbols) : symbols_(symbols) {}

  std::string_view name() const override { return "rnn"; }

  void schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                std::span<const kernels::Output> outputs) const override {
    const Index& steps = symbols_["steps"];
    const Index& batch = symbols_["batch"];
    const Index& directions = symbols_["directions"];
    const Index& hidden = symbols_["hidden"];
    const Index columns = directions * hidden;
    const Index& along_steps = symbols_["step_stride"];
    const Index& along_batch = symbols_["sequence_stride"];
    const Layout projected{{steps, batch, columns}, {along_steps * columns, along_batch * columns, 1}};
    const Layout state{{directions, batch, hidden}, {along_steps * hidden, symbols_["state_stride"] * hidden, 1}};
    const Layout sequence{{steps, directions, batch, hidden},
                          {along_steps * columns, state.strides[0], along_batch * state.strides[1], 1}};
    kernels::recurrent(
        recipe, {.cell = {.open_gate = [&](const auto&... operands) { return open_gate(symbols_, operands...); }},
                 .directions = directions,
                 .forward_directions = symbols_["forward_directions"],
                 .steps = steps,
                 .batch = batch,
                 .hidden = hidden,
                 .projected = projected.read(inputs[0]),
                 .weights = inputs[1],
                 .lengths = or_else(inputs[2], symbols_["has_sequence_lens"] > 0, steps),
                 .initial_hidden = or_else(state.read(inputs[3]), symbols_["has_initial_h"] > 0, 0),
                 .sequence = sequence.written(outputs[0]),
                 .final_hidden = state.written(outputs[1]),
                 .initial_is_zero = equal(symbols_["has_initial_h"], 0),
                 .usual_batch = symbols_.usual("batch")});
  }

 private:
  /// A view of a flat tensor.
  struct Layout {
    sym::Shape shape;
    std::vector<Index> strides;

    kernels::Input read(const kernels::Input& flat) const {
      return kernels::Input::from({flat.strided.value().memory, 0, strides}, shape, sym::row_major_order(shape.size()));
    }
    kernels::Output written(const kernels::Output& flat) const {
      return kernels::Output::to({flat.strided.value().memory, 0, strides}, shape, sym::row_major_order(shape.size()));
    }
  };

  static kernels::Input or_else(kernels::Input input, const Condition& is_present, const Index& fallback) {
    input.load = [=, load = input.load](const Builder& k, const sym::Coordinates& at, const Condition& guard) {
      return select(is_present, load(k, at, guard && is_present), fallback);
    };
    return input;
  }

  const Symbols& symbols_;
};

std::vector<graph::Value> compute_rnn(const Call& call) {
  const Symbols& symbols = call.symbols;
  const Index& directions = symbols["directions"];
  const Index& hidden = symbols["hidden"];
  const Index rows = symbols["steps"] * symbols["batch"];
  const Index columns = directions * hidden;
  const graph::Value bias = call.input("b", {directions, 2 * hidden});
  const graph::Value product = ops::matmul(call.input("x", {rows, symbols["inputs"]}),
                                           ops::swap_axes(call.input("w", {columns, symbols["inputs"]}), 0, 1));
  const graph::Value biases = ops::operator+(ops::slice(bias, 1, 0, hidden), ops::slice(bias, 1, hidden, hidden));
  return graph::make_results(
      std::make_shared<OpenRecurrence>(symbols),
      {ops::operator+(product, ops::reshape(biases, {columns})), call.input("r", {directions, hidden, hidden}),
       call.input("sequence_lens", {symbols["batch"]}), call.input("initial_h", {symbols["batch"] * columns})},
      {{call.dtype, {rows * columns}}, {call.dtype, {symbols["batch"] * columns}}});
}

std::vector<Regime> rnn_regimes() {
  using enum Fact::Kind;
  using enum Regime::Devices;
  const auto facts = [](bool in_vectors, int usual_batch, int most_hidden = 0) {
    std::vector<Fact> list{{"directions", at_most, 2}, {"batch", usually, usual_batch}};
    if (most_hidden > 0) list.push_back({"hidden", at_most, most_hidden});
    if (in_vectors) list.insert(list.end(), {{"hidden", multiple_of, 4}, {"inputs", multiple_of, 4}});
    return list;
  };
  // An invocation of the product has 16 cells, which is too many to write out with every activation.
  std::vector<Fact> with_tanh = facts(true, 256);
  for (const char* activation : {"first_activation", "last_activation"})
    with_tanh.push_back({activation, equals, static_cast<int>(kernels::Activation::Kind::tanh)});
  std::vector<Fact> mixed = facts(false, 1, 128);
  mixed.push_back({"inputs", multiple_of, 4});
  // The projection comes first.
  const std::vector<Pick> resident{plain_product(32), {"workgroup"}};
  const std::vector<Pick> stepwise{plain_product(32), {"step"}};
  const std::string projects_much = "steps * batch * directions * hidden * inputs > 1048576";
  return {
      {"workgroup_32_short_vec4", facts(true, 1, 32), {{"dot"}, team_of(8), {"workgroup"}}, large, projects_much},
      {"workgroup_32_vec4", facts(true, 1, 32), resident, large},
      {"workgroup_64_vec4", facts(true, 1, 64), resident, large},
      {"workgroup_128_vec4", facts(true, 1, 128), resident, large},
      {"workgroup_128_mixed", mixed, resident, large},
      {"workgroup_128", facts(false, 1, 128), resident},
      {"workgroup_256_vec4", facts(true, 1, 256), resident, large},
      {"workgroup_256", facts(false, 1, 256), resident, large},
      {"step_1_vec4", facts(true, 1), stepwise, both, "batch > 1"},
      {"step_2_short_vec4", facts(true, 2), {{"dot"}, team_of(16), {"step"}}, large, "batch > 2 or " + projects_much},
      {"step_2_vec4", facts(true, 2), stepwise, large, "batch > 2"},
      {"step_4_vec4", facts(true, 4), stepwise, large, "batch > 4"},
      {"step_8_vec4", facts(true, 8), {plain_product(64), {"step"}}, both, "batch > 128"},
      {"step_matmul_tanh_vec4", with_tanh, {plain_product(64), {"step_matmul"}, plain_product(64)}},
      {"step", facts(false, 4), stepwise},
      {.name = "sweep",
       .facts = facts(false, 1),
       .picks = {plain_product(32), {"sweep"}},
       .devices = minimal,
       .admits_empty = true},
  };
}

}  // namespace

Operator rnn_operator() {
  return {
      .name = "RNN",
      .since_version = 22,
      .dtypes = {DType::f32},
      .inputs = {{"x", "X"},
                 {"w", "W"},
                 {"r", "R"},
                 {"b", "B"},
                 {.name = "sequence_lens", .onnx_name = "sequence_lens", .dtype = DType::i32, .optional = true},
                 {.name = "initial_h", .onnx_name = "initial_h", .optional = true}},
      .outputs = {{"y", "Y", "[batch, steps, directions, hidden] if batch_first == 1 else [steps] + state_shape"},
                  {"y_h", "Y_h", "state_shape"}},
      .attributes = Json::object({{"activation_alpha", Json::object()},
                                  {"activation_beta", Json::object()},
                                  {"activations", Json::object({{"default", Json::list<Json>({"Tanh", "Tanh"})}})},
                                  {"clip", Json::object()},
                                  {"direction", Json::object({{"default", "forward"}})},
                                  {"hidden_size", Json::object()},
                                  {"layout", Json::object({{"default", 0}})}}),
      .attribute_constraints = Json::object(
          {{"direction", Json::object({{"values", Json::list<Json>({"forward", "reverse", "bidirectional"})}})},
           {"layout", Json::object({{"values", Json::list<Json>({0, 1})}})}}),
      .parameters = rnn_parameters(),
      .contract = {"ranks.x == 3", "sameShape(shapes.w, [directions, hidden, inputs])",
                   "sameShape(shapes.r, [directions, hidden, hidden])", "sameShape(shapes.b, [directions, 2 * hidden])",
                   "not present.sequence_lens or numel(shapes.sequence_lens) >= batch",
                   "not present.initial_h or numel(shapes.initial_h) >= numel(state_shape)",
                   "attrs.hidden_size is undefined or attrs.hidden_size == hidden", "clip >= 0",
                   "first_activation >= 0 and last_activation >= 0"},
      .compute = compute_rnn,
      .regimes = rnn_regimes(),
      .stores_components = true,
      .tests = rnn_tests(),
      .benchmarks = rnn_benchmarks()};
}

}  // namespace treadle::exporter
