#include "package/export/operators/catalogue.h"
#include "reference/pool.h"

namespace treadle::exporter {
namespace {

using reference::Sizes;

struct PoolCase {
  std::string name;
  Sizes input;
  Sizes window;
  Sizes strides;
  Sizes pads;  ///< As ONNX lists them. With `auto_pad`, what that must come to.
  Sizes dilations;
  bool counts_padding = false;
  bool ceil_mode = false;
  std::string auto_pad;

  Json attributes() const {
    Json json = Json::object({{"kernel_shape", Json::list(window)}});
    json.add_if_any("strides", Json::list(strides));
    json.add_if_any("dilations", Json::list(dilations));
    auto_pad.empty() ? json.add_if_any("pads", Json::list(pads)) : json.add("auto_pad", auto_pad);
    if (counts_padding) json.add("count_include_pad", 1);
    if (ceil_mode) json.add("ceil_mode", 1);
    return json;
  }

  reference::PoolWindow for_reference() const {
    const auto axes = std::ssize(window);
    const Sizes ones(axes, 1);
    const Sizes padding = pads.empty() ? Sizes(2 * axes, 0) : pads;
    return {window,
            strides.empty() ? ones : strides,
            dilations.empty() ? ones : dilations,
            {padding.begin(), padding.begin() + axes},
            {padding.begin() + axes, padding.end()},
            ceil_mode};
  }
};

BenchCase pool_benchmark(const Sizes& input, Sizes window, int64_t stride, int64_t pad, DType dtype = DType::f32) {
  const size_t axes = input.size() - 2;
  window.resize(axes, window[0]);
  Sizes output = input;
  for (size_t i = 0; i < axes; ++i) output[i + 2] = (input[i + 2] + 2 * pad - window[i]) / stride + 1;
  return {formatted("{}-{}-k{}-s{}-p{}", short_name(dtype), shape_name(input), window[0], stride, pad),
          PoolCase{"", input, window, Sizes(axes, stride), Sizes(2 * axes, pad)}.attributes(),
          {{"x", dtype, {input}}},
          {{"y", dtype, {output}}}};
}

}  // namespace

std::vector<TestCase> pool_tests() {
  const std::vector<PoolCase> in_both_types{
      {"3x3_padded", {1, 2, 11, 8}, {3, 3}, {}, {1, 1, 1, 1}},
      {"3x3_stride2_counting_padding", {2, 1, 9, 8}, {3, 3}, {2, 2}, {1, 1, 1, 1}, {}, true},
      {"7x7_padded", {1, 1, 9, 12}, {7, 7}, {}, {3, 3, 3, 3}},
      {"whole_plane", {2, 3, 4, 5}, {4, 5}},
  };
  const std::vector<PoolCase> in_float32{
      {"3x3_odd_width", {1, 2, 5, 7}, {3, 3}, {}, {1, 1, 1, 1}},
      {"dilated_uneven_pads", {1, 2, 7, 8}, {2, 3}, {2, 1}, {0, 3, 2, 1}, {2, 2}},
      {"1d_ceil_mode_counting_padding", {2, 3, 10}, {3}, {2}, {1, 1}, {}, true, true},
      {"3d", {1, 2, 4, 5, 8}, {2, 3, 2}, {2, 1, 2}, {1, 0, 0, 0, 1, 0}},
      {"same_upper", {1, 1, 5, 6}, {2, 3}, {2, 2}, {0, 0, 1, 1}, {}, false, false, "SAME_UPPER"},
      {"same_lower", {1, 1, 5, 6}, {2, 3}, {2, 2}, {1, 1, 0, 0}, {}, true, false, "SAME_LOWER"},
      {"large_window", {1, 2, 20, 21}, {18, 17}, {3, 2}, {2, 1, 0, 1}},
      {"whole_volume_in_pieces", {1, 2, 10, 30, 30}, {10, 30, 30}},
      {"no_channels", {1, 0, 4, 4}, {2, 2}},
  };
  std::vector<TestCase> tests;
  const auto add = [&](const PoolCase& c, DType dtype) {
    const reference::Array x = patterned(c.input, tests.size());
    tests.push_back({formatted("{}_{}", c.name, short_name(dtype)),
                     c.attributes(),
                     {{"x", dtype, x}},
                     {{"y", dtype, average_pool(x, c.for_reference(), c.counts_padding)}},
                     0.1});
  };
  for (const PoolCase& c : in_both_types) {
    for (const DType dtype : {DType::f32, DType::f16}) add(c, dtype);
  }
  for (const PoolCase& c : in_float32) add(c, DType::f32);
  return tests;
}

std::vector<BenchCase> pool_benchmarks() {
  return {pool_benchmark({1, 32, 64, 64}, {2}, 2, 0),
          pool_benchmark({8, 64, 112, 112}, {3}, 1, 1),
          pool_benchmark({8, 64, 112, 112}, {3}, 1, 1, DType::f16),
          pool_benchmark({1, 128, 56, 56}, {3}, 1, 1, DType::f16),
          pool_benchmark({1, 64, 224, 224}, {7}, 2, 3),
          pool_benchmark({1, 64, 224, 224}, {7}, 2, 3, DType::f16),
          pool_benchmark({8, 64, 112, 114}, {3}, 1, 1),
          pool_benchmark({1, 32, 32, 64, 64}, {2}, 2, 0),
          pool_benchmark({8, 256, 1024}, {3}, 2, 0),
          pool_benchmark({1, 512, 64, 64}, {64}, 1, 0),
          pool_benchmark({2, 256, 96, 96}, {96}, 1, 0),
          pool_benchmark({4, 64, 128, 128}, {7}, 1, 3),
          pool_benchmark({2, 128, 96, 96}, {7}, 1, 3),
          pool_benchmark({1, 64, 112, 113}, {7}, 1, 3),
          pool_benchmark({1, 32, 32, 64, 64}, {32, 64, 64}, 1, 0),
          pool_benchmark({8, 64, 56, 56}, {7}, 1, 0),
          pool_benchmark({8, 64, 56, 56}, {7}, 7, 0),
          pool_benchmark({1, 64, 24, 24}, {12}, 1, 2),
          pool_benchmark({1, 16, 56, 56}, {28}, 28, 0),
          pool_benchmark({1, 64, 14, 14}, {14}, 1, 6),
          pool_benchmark({1, 1, 24, 24}, {12}, 2, 2),
          pool_benchmark({1, 1, 255}, {128}, 1, 0)};
}

}  // namespace treadle::exporter
