// Every rank is pooled as planes of depth by height by width. With one spatial axis, the channels are the height.
#include "graph/primitives/pool.h"
#include "package/export/operator.h"
#include "package/export/operators/catalogue.h"

namespace treadle::exporter {
namespace {

/// In these, `$` is the axis's letter and `#` its position.
const std::vector<Parameter> axis_parameters{
    {"in_$", "sizes[#]", Parameter::Kind::size},
    {"window_$", "windows[#]", Parameter::Kind::positive},
    {"stride_$", "strides[#]", Parameter::Kind::positive},
    {"dilation_$", "dilations[#]", Parameter::Kind::positive},
    {"extent_$", "(window_$ - 1) * dilation_$ + 1"},
    {"room_$", "pads_before[#] + in_$ + pads_after[#] - extent_$"},
    {"fitted_$",
     "min(ceilDiv(room_$, stride_$) + 1, ceilDiv(pads_before[#] + in_$, stride_$)) if attrs.ceil_mode == 1 "
     "else floor(room_$ / stride_$) + 1"},
    {"out_$", "ceilDiv(in_$, stride_$) if pads_itself else fitted_$", Parameter::Kind::size},
    {"padding_$", "max((out_$ - 1) * stride_$ + extent_$ - in_$, 0)"},
    {"before_$",
     "floor((padding_$ + (1 if attrs.auto_pad == 'SAME_LOWER' else 0)) / 2) if pads_itself else pads_before[#]",
     Parameter::Kind::natural},
    {"after_$", "padding_$ - before_$ if pads_itself else pads_after[#]", Parameter::Kind::natural},
};

std::string along_axis(const std::string& pattern, int axis) {
  std::string text;
  for (const char letter : pattern) text += letter == '$' ? "dhw"[axis] : letter == '#' ? "012"[axis] : letter;
  return text;
}

/// The inputs under a window, gaps included, along these axes.
std::function<sym::Expr(const Symbols&)> extent_of(const std::vector<int>& axes) {
  return [=](const Symbols& symbols) {
    sym::Expr extent = 1;
    for (const int axis : axes)
      extent *= (symbols[along_axis("window_$", axis)] - 1) * symbols[along_axis("dilation_$", axis)] + 1;
    return extent;
  };
}

std::vector<Parameter> pool_parameters() {
  using enum Parameter::Kind;
  std::vector<Parameter> parameters{
      {"axes", "ranks.x - 2"},
      {"missing_axes", "max(3 - axes, 0)"},
      {"channels", "numel(prefix(shapes.x, 2))"},
      {"planes", "1 if axes == 1 else channels", size, true},
      {"sizes", "([1, channels] if axes == 1 else fill(1, missing_axes)) + suffix(shapes.x, 2)"},
      {"windows", "fill(1, missing_axes) + attrs.kernel_shape"},
      {"strides", "fill(1, missing_axes) + (attrs.strides if attrs.strides is defined else fill(1, axes))"},
      {"dilations", "fill(1, missing_axes) + (attrs.dilations if attrs.dilations is defined else fill(1, axes))"},
      {"pads", "attrs.pads if attrs.pads is defined else fill(0, 2 * axes)"},
      {"pads_before", "fill(0, missing_axes) + prefix(pads, axes)"},
      {"pads_after", "fill(0, missing_axes) + suffix(pads, axes)"},
      {"pads_itself", "attrs.auto_pad == 'SAME_UPPER' or attrs.auto_pad == 'SAME_LOWER'"},
      {"counts_padding", "attrs.count_include_pad", flag},
  };
  for (int axis = 0; axis < 3; ++axis) {
    for (const Parameter& pattern : axis_parameters) {
      parameters.push_back({along_axis(pattern.name, axis), along_axis(pattern.value, axis), pattern.kind});
      if (pattern.name == "extent_$") parameters.back().abbreviates = extent_of({axis});
    }
  }
  parameters.insert(parameters.end(),
                    {{.name = "extent_dh", .value = "extent_d * extent_h", .abbreviates = extent_of({0, 1})},
                     {.name = "extent", .value = "extent_dh * extent_w", .abbreviates = extent_of({0, 1, 2})},
                     {"outputs", "planes * out_d * out_h * out_w", size, true},
                     {"plane", "inner(shapes.x, 1)", size},
                     {"whole_plane",
                      "1 if outputs == channels and window_d * window_h * window_w == plane and "
                      "sameShape(attrs.kernel_shape, suffix(shapes.x, 2)) and numel(dilations) == 1 and "
                      "before_d + before_h + before_w == 0 else 0",
                      flag}});
  return parameters;
}

std::vector<graph::Value> compute_pool(const Call& call) {
  const Symbols& symbols = call.symbols;
  std::vector<kernels::PoolAxis> axes;
  if (symbols["whole_plane"] == 1) {
    axes = {{symbols["outputs"], symbols["outputs"]}, {symbols["plane"], 1, symbols["plane"]}};
  } else {
    axes = {{symbols["planes"], symbols["planes"]}};
    for (int axis = 0; axis < 3; ++axis) {
      const auto of = [&](const std::string& pattern) { return symbols[along_axis(pattern, axis)]; };
      axes.push_back({of("in_$"), of("out_$"), of("window_$"), of("stride_$"), of("dilation_$"), of("before_$"),
                      of("after_$"), 0, symbols["counts_padding"] > 0});
    }
  }
  sym::Shape input;
  sym::Shape output;
  for (const kernels::PoolAxis& axis : axes) {
    input.push_back(axis.input);
    output.push_back(axis.output);
  }
  return {
      apply_primitive(graph::Pool(kernels::PoolStatistic::mean, axes), {call.input("x", input)}, {call.dtype, output})};
}

std::vector<Regime> pool_regimes() {
  using enum Fact::Kind;
  using enum Regime::Devices;
  const auto tile = [](int width, int height, std::string variant = "row_reuse") {
    return Pick{std::move(variant), {{"inner", width}, {"middle", height}}};
  };
  const Pick as_rows{"whole_plane"};
  const Fact whole{"whole_plane", equals, 1};
  const Fact plane_in_vectors{"plane", multiple_of, 4};
  // A template unrolls all the rows under a tile, even those between its windows.
  const Fact close_rows{"stride_h", at_most, 4};
  // Neighbouring tiles start a vector apart, and the rows hold whole vectors.
  const auto in_vectors = [&](int stride, int vector) {
    return std::vector<Fact>{{"stride_w", equals, stride},
                             {"in_w", multiple_of, vector},
                             {"out_w", multiple_of, vector / stride},
                             close_rows};
  };
  // The shared memory of a staged tile follows from its window, and its vectors from the padding.
  std::vector<Fact> seven_by_seven = in_vectors(1, 4);
  seven_by_seven.back() = {"stride_h", equals, 1};
  for (const char* unit : {"in_d", "out_d", "window_d", "stride_d", "dilation_d", "dilation_h", "dilation_w"})
    seven_by_seven.push_back({unit, equals, 1});
  seven_by_seven.insert(
      seven_by_seven.end(),
      {{"before_d", equals, 0}, {"window_h", equals, 7}, {"window_w", equals, 7}, {"before_w", equals, 3}});
  const auto staged = [](int width) {
    return Pick{"staged", {{"height", 8}, {"width", width}, {"tall", 8}, {"wide", 4}}};
  };
  const std::string wastes_tall_tiles = "outputs < 1500000 or window_h <= stride_h or extent > 64";
  return {
      {"plane_split",
       {whole, plane_in_vectors},
       {as_rows, {"split", {{"piece", 8192}}}, team_of(256, 8192), team_of(32)}},
      {"plane_64", {whole}, {as_rows, team_of(16, 64)}, large},
      {"plane_1024_vec4", {whole, plane_in_vectors}, {as_rows, team_of(32, 1024)}},
      {"plane_vec4", {whole, plane_in_vectors}, {as_rows, team_of(256)}, both, "plane < 1024"},
      {"plane", {whole}, {as_rows, team_of(128)}, both, "plane < 128"},
      {"window_parallel", {}, {team_of(256, 0, "window_parallel")}},
      {"staged_7x7_64_vec4", seven_by_seven, {staged(64)}, large, "out_w > 64"},
      {"staged_7x7_96_vec4", seven_by_seven, {staged(96)}, large, "out_w > 96"},
      {"staged_7x7_128_vec4", seven_by_seven, {staged(128)}, large},
      {"stride1_vec4_tall", in_vectors(1, 4), {tile(4, 8)}, both, wastes_tall_tiles},
      {"stride1_vec4", in_vectors(1, 4), {tile(4, 2)}},
      {"stride2_vec4", in_vectors(2, 4), {tile(2, 4)}},
      {"stride1_vec2", in_vectors(1, 2), {tile(2, 8)}, both, "window_h == 1"},
      {"row_reuse_tall",
       {{"stride_h", equals, 1}},
       {tile(1, 8)},
       large,
       "outputs < 400000 or window_h < 5 or extent > 64"},
      {"row_reuse", {close_rows}, {tile(1, 4)}, both, "extent_w > 32"},
      {"unrolled_stride2_vec4", in_vectors(2, 4), {tile(2, 1, "unrolled")}},
      {"unrolled", {}, {tile(1, 1, "unrolled")}},
      {"separable_vec4", in_vectors(1, 4), {{"separable"}, tile(4, 1), tile(4, 4)}},
      {"separable", {close_rows}, {{"separable"}, tile(1, 1), tile(1, 4)}},
      {.name = "general", .picks = {{"general"}}, .admits_empty = true},
  };
}

}  // namespace

Operator average_pool_operator() {
  const auto one_of = [](const std::vector<Json>& values) { return Json::object({{"values", Json::list(values)}}); };
  return {
      .name = "AveragePool",
      .since_version = 19,
      .dtypes = {DType::f32, DType::f16},
      .inputs = {{"x", "X"}},
      .outputs = {{"y", "Y", "prefix(shapes.x, 2) + suffix([out_d, out_h, out_w], missing_axes)"}},
      .attributes = Json::object({{"auto_pad", Json::object({{"default", "NOTSET"}})},
                                  {"ceil_mode", Json::object({{"default", 0}})},
                                  {"count_include_pad", Json::object({{"default", 0}})},
                                  {"dilations", Json::object()},
                                  {"kernel_shape", Json::object()},
                                  {"pads", Json::object()},
                                  {"strides", Json::object()}}),
      .attribute_constraints = Json::object({{"auto_pad", one_of({"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"})},
                                             {"ceil_mode", one_of({0, 1})},
                                             {"count_include_pad", one_of({0, 1})},
                                             {"kernel_shape", Json::object({{"required", true}})}}),
      .parameters = pool_parameters(),
      .contract = {"axes >= 1 and axes <= 3", "(windows | length) == 3 and min(window_d, window_h, window_w) >= 1",
                   "(strides | length) == 3 and min(stride_d, stride_h, stride_w) >= 1",
                   "(dilations | length) == 3 and min(dilation_d, dilation_h, dilation_w) >= 1",
                   "(pads | length) == 2 * axes and min(before_d, before_h, before_w, after_d, after_h, after_w) >= 0",
                   "attrs.auto_pad == 'NOTSET' or attrs.pads is undefined"},
      .compute = compute_pool,
      .regimes = pool_regimes(),
      .tests = pool_tests(),
      .benchmarks = pool_benchmarks()};
}

}  // namespace treadle::exporter
