#include <filesystem>
#include <random>
#include <set>

#include "base/file.h"
#include "base/format.h"
#include "jinja/template.h"
#include "package/export/expression.h"
#include "package/manifest/functions.h"
#include "reference/pool.h"
#include "support/errors.h"
#include "support/graphs.h"
#include "support/temporary_folder.h"
#include "treadle/package_export.h"
#include "treadle/package_tools.h"

namespace treadle::testing {
namespace {

using Verdict = VariantVerdict::Status;

const Package& exported(const std::string& name) {
  static std::map<std::string, Package> packages;
  if (!packages.contains(name)) {
    const TemporaryFolder folder;
    export_package(name, folder.path());
    packages.emplace(name, Package::open(folder.path()));
  }
  return packages.at(name);
}

WebGpuProfile large_nvidia_gpu() {
  WebGpuProfile profile;
  profile.vendor = "nvidia";
  profile.features = {"shader-f16", "subgroups"};
  profile.subgroup_min_size = profile.subgroup_max_size = 32;
  profile.limits["maxComputeWorkgroupStorageSize"] = 49152;
  return profile;
}

std::set<std::string> variants_that_are(std::initializer_list<Verdict> wanted, const Package& package,
                                        const PortTypes& inputs, const PackageCall& call, const WebGpuProfile& device) {
  std::set<std::string> ids;
  for (const VariantVerdict& verdict : explain_variants(package, inputs, call, device)) {
    if (std::ranges::count(wanted, verdict.status) != 0) ids.insert(verdict.variant);
  }
  return ids;
}

std::set<std::string> eligible_variants(const Package& package, const PortTypes& inputs, const PackageCall& call,
                                        const WebGpuProfile& device) {
  return variants_that_are({Verdict::chosen, Verdict::eligible, Verdict::demoted}, package, inputs, call, device);
}

/// Empty if the call is refused.
std::string chosen_variant(const std::string& name, const PortTypes& inputs, const PackageValues& attributes,
                           const WebGpuProfile& device) {
  return join(variants_that_are({Verdict::chosen}, exported(name), inputs, {attributes}, device));
}

PortTypes rnn_inputs(int64_t steps, int64_t batch, int64_t inputs, int64_t hidden) {
  return {{"x", {DType::f32, {steps, batch, inputs}}},
          {"w", {DType::f32, {1, hidden, inputs}}},
          {"r", {DType::f32, {1, hidden, hidden}}},
          {"b", {DType::f32, {1, 2 * hidden}}}};
}

std::string metadata_of(const std::string& folder) {
  return std::string(map_file(folder + "/build/webgpu/metadata.json").view);
}

TEST(PackageExport, ExpressionsMeanTheSameInATemplate) {
  using exporter::Parameter;
  const std::vector<Parameter> parameters{
      {"a", "", Parameter::Kind::natural},
      {"b", "", Parameter::Kind::positive},
      {"c", "", Parameter::Kind::positive},
      {.name = "ab", .abbreviates = [](const exporter::Symbols& given) { return (given["a"] - 1) * given["b"]; }}};
  const exporter::Symbols symbols(parameters, {.facts = {{"c", exporter::Fact::Kind::multiple_of, 4}}});
  std::mt19937 random(1);
  const auto draw = [&](int count) { return static_cast<int64_t>(random() % count); };
  const std::function<sym::Expr(int)> grow = [&](int depth) -> sym::Expr {
    const std::array<sym::Expr, 5> leaves{symbols["b"], symbols["c"] / 4, 1 + draw(7), symbols["a"],
                                          (symbols["a"] - 1) * symbols["b"]};
    if (depth == 0) return leaves.at(draw(5));
    const sym::Expr x = grow(depth - 1);
    const sym::Expr y = grow(draw(depth));
    const sym::Expr& divisor = leaves.at(draw(3));
    return std::array{x + y,
                      x - y,
                      x * y,
                      x / divisor,
                      x % divisor,
                      ceil_div(x, divisor),
                      min(x, y),
                      select(x < y || equal(x, 2), y, -x),
                      (x >= y && !equal(y, 3)).indicator()}
        .at(draw(9));
  };
  for (int i = 0; i < 400; ++i) {
    const sym::Expr expr = grow(3);
    const int64_t a = draw(6), b = 1 + draw(5), quarter = 1 + draw(4);
    const std::string source = "{{ " + spell(expr, symbols) + " }}";
    const jinja::Template text(source, "expression", {.dialect = jinja::Dialect::javascript});
    const jinja::Scope scope{{{"a", a}, {"b", b}, {"c", 4 * quarter}, {"ab", (a - 1) * b}},
                             &package::manifest_functions()};
    jinja::Runtime runtime;
    EXPECT_EQ(text.render(runtime, scope).text,
              std::to_string(evaluate(expr, {{"a", a}, {"b", b}, {"c_by_4", quarter}})))
        << source;
  }
}

TEST(PackageExport, WritesTheSameBytesEachTime) {
  for (const std::string& id : exportable_operators()) {
    const TemporaryFolder first;
    const TemporaryFolder second;
    export_package(id, first.path());
    export_package(id, second.path());
    // The metadata holds the digest of every other file.
    EXPECT_EQ(metadata_of(first.path()), metadata_of(second.path()));
    for (const FileVerdict& file : verify_package(first.path()))
      EXPECT_EQ(file.status, FileVerdict::Status::intact) << file.file;
    EXPECT_EQ(Package::open(first.path()).name(), id);
  }
}

TEST(PackageExport, OverwritesNothing) {
  const TemporaryFolder folder;
  EXPECT_ERROR(export_package("Conv", folder.path()), InvalidArgument, "choose from ai.onnx.AveragePool");
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  export_package("Softmax", folder.path());
  export_package("Softmax", folder.path());
  const std::string edited = folder.write("build/webgpu/serial.wgsl.jinja", "mine");
  EXPECT_ERROR(export_package("Softmax", folder.path()), FileError, "has other files in it");
  EXPECT_EQ(map_file(edited).view, "mine");
}

TEST(PackageExport, TestsReachEveryVariant) {
  for (const std::string name : {"AveragePool", "MatMul", "RNN", "Softmax"}) {
    const Package& package = exported(name);
    std::set<std::string> reached;
    for (const PackageCase& c : list_cases(package, "test.json"))
      reached.merge(eligible_variants(package, c.inputs, c.call, large_nvidia_gpu()));
    for (const std::string& variant : package.variants())
      EXPECT_TRUE(reached.contains(variant)) << name << ' ' << variant;
  }
}

TEST(PackageExport, BenchmarksGetTheirSpecialisedVariants) {
  const std::map<std::string, std::map<std::string, std::string>> expected{
      {"RNN",
       {{"s16-b1-i32-h32", "workgroup_32_short_vec4"},
        {"s32-b4-i80-h102", "workgroup_128_mixed"},
        {"s4-b2-i64-h512", "step_2_short_vec4"},
        {"s64-b1-i256-h2048", "step_1_vec4"},
        {"s64-b8-i256-h256-lengths", "workgroup_256_vec4_sequence_lens"}}},
      {"AveragePool",
       {{"f32-1x32x64x64-k2-s2-p0", "unrolled_stride2_vec4"},
        {"f16-8x64x112x112-k3-s1-p1", "stride1_vec4_tall_f16"},
        {"f32-1x64x224x224-k7-s2-p3", "stride2_vec4"},
        {"f32-8x64x112x114-k3-s1-p1", "stride1_vec2"},
        {"f32-1x64x112x113-k7-s1-p3", "row_reuse_tall"},
        {"f32-2x256x96x96-k96-s1-p0", "plane_vec4"},
        {"f32-1x32x32x64x64-k32-s1-p0", "plane_split"},
        {"f32-1x64x14x14-k14-s1-p6", "unrolled"},
        {"f32-2x128x96x96-k7-s1-p3", "staged_7x7_96_vec4"},
        {"f32-1x16x56x56-k28-s28-p0", "window_parallel"}}}};
  for (const auto& [name, variants] : expected) {
    for (const auto& [bench, variant] : variants) {
      const PackageCase c = list_cases(exported(name), "bench.json", {bench}).at(0);
      EXPECT_EQ(chosen_variant(name, c.inputs, c.call.attributes, large_nvidia_gpu()), variant) << bench;
    }
  }
}

TEST(PackageExport, ExtremeCallsRenderUnderDefaultLimits) {
  const WebGpuProfile device;
  const auto served_by = [&](const std::string& name, const PortTypes& inputs, const PackageValues& attributes = {}) {
    return render_shaders(exported(name), inputs, {attributes}, device).at(0).variant;
  };
  EXPECT_EQ(served_by("RNN", rnn_inputs(70000, 1, 1, 300)), "sweep");
  EXPECT_EQ(served_by("RNN", rnn_inputs(2, 70000, 3, 5)), "workgroup_128_portable");
  EXPECT_EQ(served_by("RNN", rnn_inputs(2, 1, 3, 5001)), "step_portable");
  EXPECT_EQ(served_by("RNN", rnn_inputs(1, 60000, 1, 500)), "step_portable");
  const PortTypes tall{{"x", {DType::f32, {1, 1, 1000000, 4}}}};
  EXPECT_EQ(served_by("AveragePool", tall, {{"kernel_shape", Shape{3, 3}}, {"strides", Shape{400000, 1}}}), "unrolled");
  EXPECT_EQ(served_by("AveragePool", tall, {{"kernel_shape", Shape{3, 3}}, {"dilations", Shape{400000, 1}}}),
            "general");
}

TEST(PackageExport, InvalidCallsAreRefused) {
  const WebGpuProfile device;
  PortTypes inputs = rnn_inputs(2, 3, 4, 5);
  EXPECT_NE(chosen_variant("RNN", inputs, {{"activations", std::vector<std::string>{"relu"}}}, device), "");
  EXPECT_EQ(chosen_variant("RNN", inputs, {{"activations", std::vector<std::string>{"Swish"}}}, device), "");
  EXPECT_EQ(chosen_variant("RNN", inputs, {{"hidden_size", 6}}, device), "");
  EXPECT_EQ(chosen_variant("RNN", inputs, {{"clip", -1}}, device), "");
  inputs["sequence_lens"] = {DType::i32, {2}};
  EXPECT_EQ(chosen_variant("RNN", inputs, {}, device), "");
  const PortTypes image{{"x", {DType::f32, {1, 1, 8, 8}}}};
  EXPECT_EQ(chosen_variant("AveragePool", image, {{"kernel_shape", Shape{2, 2}}, {"pads", Shape{0, -1, 0, 0}}}, device),
            "");
  EXPECT_EQ(chosen_variant("AveragePool", image, {{"kernel_shape", Shape{2, 2, 2}}}, device), "");
}

class ExportedPackageTest : public DeviceTest {
 protected:
  void SetUp() override {
    if (!device_name().starts_with("webgpu")) GTEST_SKIP() << "packages run on WebGPU";
    DeviceTest::SetUp();
  }

  void expect_passes(const Package& package, const CaseFilter& filter = {}) const {
    int passed = 0;
    test_package(package, Device(device_name()), filter, [&](const PackageTestResult& result) {
      EXPECT_NE(result.status, PackageTestResult::Status::failed)
          << result.name << ' ' << result.variant << ": " << result.message;
      passed += result.status == PackageTestResult::Status::passed ? 1 : 0;
    });
    EXPECT_GT(passed, 0) << package.name();
  }
};

TREADLE_DEVICE_SUITE(ExportedPackage, ExportedPackageTest);

TEST_P(ExportedPackage, PassesItsOwnTests) {
  const std::map<std::string, CaseFilter> samples{{"AveragePool", {"dilated_uneven_pads", "stride1_vec4"}},
                                                  {"MatMul", {"70_by_70x9_f32", "row_vector"}},
                                                  {"RNN", {"odd_sizes", "step_portable_sequence_lens_initial_h"}},
                                                  {"Softmax", {"2x19x3", "strided"}}};
  const bool runs_all = is_full_run() || !device()->description().is_software;
  for (const auto& [name, sample] : samples) expect_passes(exported(name), runs_all ? CaseFilter() : sample);
}

// An exported AveragePool, cut down to two variants. Never write it again: it stands for those that users keep.
TEST_P(ExportedPackage, StoredOneStillPasses) { expect_passes(Package::open("tests/package/data/exported-2.1")); }

TEST_P(ExportedPackage, RandomPoolsMatchFloat64OnEveryVariant) {
  const Device gpu(device_name());
  const PackageKernel kernel(exported("AveragePool"), gpu);
  std::mt19937 random(7);
  const auto draw = [&](int64_t least, int64_t most) {
    return least + static_cast<int64_t>(random() % (most - least + 1));
  };
  for (int round = 0; round < (is_full_run() ? 12 : 1); ++round) {
    Shape shape{draw(1, 2), draw(1, 3)};
    reference::PoolWindow window{.ceil_mode = draw(0, 1) == 1};
    for (int64_t axes = draw(1, 3); axes > 0; --axes) {
      window.sizes.push_back(draw(1, 3));
      window.strides.push_back(draw(1, 2));
      window.dilations.push_back(draw(1, 2));
      window.pads_before.push_back(draw(0, window.sizes.back() - 1));
      window.pads_after.push_back(draw(0, window.sizes.back() - 1));
      shape.push_back(axes == 1 ? 4 * draw(2, 3) : draw(5, 9));
    }
    Shape pads = window.pads_before;
    pads.insert(pads.end(), window.pads_after.begin(), window.pads_after.end());
    const int64_t counts_padding = draw(0, 1);
    PackageCall call{{{"kernel_shape", window.sizes},
                      {"strides", window.strides},
                      {"dilations", window.dilations},
                      {"pads", pads},
                      {"ceil_mode", window.ceil_mode ? 1 : 0},
                      {"count_include_pad", counts_padding}}};
    const Tensor x = random_tensor(DType::f32, shape, random);
    const reference::Array expected = average_pool({shape, to_doubles(x)}, window, counts_padding == 1);
    const auto variants = eligible_variants(kernel.package(), {{"x", {DType::f32, shape}}}, call, WebGpuProfile(gpu));
    EXPECT_TRUE(variants.contains("general"));
    for (const std::string& variant : variants) {
      call.variant = variant;
      const Tensor y = kernel({{"x", x}}, call).at("y");
      EXPECT_EQ(y.shape(), expected.shape);
      EXPECT_TRUE(is_close(y, expected.elements, 1e-6)) << variant << " in round " << round;
    }
  }
}

}  // namespace
}  // namespace treadle::testing
