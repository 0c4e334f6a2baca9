// Runs ONNX test directories: ours, and those of the onnx package, which TREADLE_ONNX_TEST_DATA points to.

#include <algorithm>
#include <fstream>
#include <set>

#include "base/error.h"
#include "base/system.h"
#include "onnx/check/test_directory.h"
#include "onnx/open.h"
#include "onnx/tensors.h"
#include "support/devices.h"
#include "treadle/check.h"
#include "treadle/io.h"

namespace treadle::onnx {
namespace {

using Paths = std::vector<std::string>;
using Status = CheckResult::Status;

std::string name_of(const std::string& directory) { return directory.substr(directory.rfind('/') + 1); }

Paths standard_directories() {
  const auto root = environment("TREADLE_ONNX_TEST_DATA");
  return root ? find_test_directories(*root) : Paths();
}

/// The first column of the list: names, of which a final `*` stands for any ending.
std::vector<std::string> unsupported_patterns() {
  std::ifstream file("tests/onnx/unsupported.tsv");
  std::vector<std::string> patterns;
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with('#')) patterns.push_back(line.substr(0, line.find('\t')));
  }
  return patterns;
}

bool matches(std::string_view pattern, const std::string& name) {
  return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1)) : name == pattern;
}

bool is_listed(const std::string& directory) {
  static const std::vector<std::string> patterns = unsupported_patterns();
  return std::any_of(patterns.begin(), patterns.end(),
                     [&](const std::string& pattern) { return matches(pattern, name_of(directory)); });
}

bool has_scheduled_operator(const std::string& directory) {
  const std::set<std::string_view> types{"AveragePool",       "Conv",          "ConvTranspose", "GRU",    "Gemm",
                                         "GlobalAveragePool", "GlobalMaxPool", "LSTM",          "LpPool", "MatMul",
                                         "MatMulInteger",     "MatMulNBits",   "MaxPool",       "RNN"};
  const std::string path = directory + "/model.onnx";
  const Document document = read_document(map_file(path), path);
  const std::vector<Node>& nodes = document.graph.nodes;
  return !directory.ends_with("_expanded") &&
         std::any_of(nodes.begin(), nodes.end(), [&](const Node& node) { return types.contains(node.type); });
}

class DirectoryTest : public testing::DeviceTest {
 protected:
  /// The CPU runs everything, and so does a full run. Other devices compile slowly, so they take `count` directories,
  /// and software rasterisers an eighth of that.
  size_t quota(size_t count) const {
    if (testing::is_full_run() || device_name() == "cpu") return SIZE_MAX;
    return capabilities().slow_compiler ? count / 8 : count;
  }

  /// The seed is the device's name and shape, so that each samples other directories.
  Paths shuffled(Paths directories) const {
    std::ranges::sort(directories, {}, [&](const std::string& directory) {
      return Digest().add(device_name()).add(capabilities().subgroup_width).add(name_of(directory)).low;
    });
    return directories;
  }

  Paths sample(const Paths& directories, size_t count) const {
    Paths chosen = shuffled(directories);
    chosen.resize(std::min(chosen.size(), quota(count)));
    return chosen;
  }

  Paths own_directories() const {
    Paths directories = find_test_directories("tests/onnx/cases");
    // The checking mode would take minutes over these, and has no limits on dispatches to test.
    if (device_name().starts_with("cpu,check") || (capabilities().slow_compiler && !testing::is_full_run()))
      std::erase_if(directories, [](const std::string& path) { return name_of(path).starts_with("dispatch-"); });
    return directories;
  }

  bool lacks_type(const CheckResult& result) const {
    const bool names_it =
        result.message.find("float64") != std::string::npos || result.message.find("f64") != std::string::npos;
    return result.status == Status::unsupported && names_it && !capabilities().float64;
  }

  /// Whether it ran and passed.
  bool check(const std::string& directory, const std::map<std::string, std::string>& variants = {}) const {
    const CheckResult result = check_test_directory(directory, {.device = device_name(), .variants = variants});
    if (is_listed(directory)) {
      const bool may_pass_by_chance = name_of(directory).starts_with("test_bernoulli");
      EXPECT_TRUE(result.status != Status::passed || may_pass_by_chance)
          << directory << " passes; take it off unsupported.tsv";
    } else if (!lacks_type(result)) {
      EXPECT_EQ(result.status, Status::passed) << directory << ": " << result.message;
    }
    return result.status == Status::passed;
  }

  /// Each family and variant that applies to the directory's model, other than those that the heuristics take.
  std::set<std::pair<std::string, std::string>> other_variants(const std::string& directory) const {
    const std::string path = directory + "/model.onnx";
    const auto session = open_session(load_document(path), {.device = device_name()});
    std::set<std::pair<std::string, std::string>> variants;
    session->visit(read_data_sets(directory, *session)[0].inputs,
                   [&](graph::Function&, std::span<const Tensor>, const graph::Plan& plan, const Ending&) {
                     for (const auto& step : plan.steps) {
                       for (const runtime::Choice& choice : step.choices) {
                         for (const std::string& variant : choice.applicable) {
                           if (variant != choice.variant) variants.emplace(choice.family, variant);
                         }
                       }
                     }
                   });
    return variants;
  }
};

TREADLE_DEVICE_SUITE(OnnxDirectories, DirectoryTest);

TEST_P(OnnxDirectories, OwnCasesPass) {
  const Paths directories = own_directories();
  ASSERT_GE(directories.size(), 70);
  for (const std::string& directory : sample(directories, 16)) check(directory);
}

TEST_P(OnnxDirectories, StandardCasesPassUnlessListed) {
  const Paths directories = standard_directories();
  if (directories.empty()) GTEST_SKIP() << "TREADLE_ONNX_TEST_DATA is not set";
  for (const std::string& directory : sample(directories, 48)) check(directory);
}

TEST_P(OnnxDirectories, EveryVariantPasses) {
  Paths directories = own_directories();
  for (const std::string& directory : standard_directories()) directories.push_back(directory);
  std::erase_if(directories, [](const std::string& directory) {
    return is_listed(directory) || !has_scheduled_operator(directory) ||
           (name_of(directory).starts_with("dispatch-") && !testing::is_full_run());
  });
  size_t forced = 0;
  for (const std::string& directory : shuffled(directories)) {
    if (forced >= quota(12)) break;
    if (!check(directory)) continue;
    for (const auto& [family, variant] : other_variants(directory)) {
      SCOPED_TRACE(formatted("{} {}", family, variant));
      forced += check(directory, {{family, variant}}) ? 1 : 0;
    }
  }
  EXPECT_GT(forced, 0);
}

/// Real architectures whose weights are all one number.
TEST_P(OnnxDirectories, LightModelsPass) {
  const auto root = environment("TREADLE_ONNX_TEST_DATA");
  if (!root) GTEST_SKIP() << "TREADLE_ONNX_TEST_DATA is not set";
  if (device_name().starts_with("cpu,check") || (capabilities().slow_compiler && !testing::is_full_run()))
    GTEST_SKIP() << "whole networks are too slow on this device";
  Paths names{"squeezenet", "shufflenet"};
  if (testing::is_full_run())
    names.insert(names.end(),
                 {"bvlc_alexnet", "densenet121", "inception_v1", "inception_v2", "resnet50", "vgg19", "zfnet512"});
  std::vector<float> ramp(3 * 224 * 224);
  for (size_t i = 0; i < ramp.size(); ++i) ramp[i] = static_cast<float>(i) / static_cast<float>(ramp.size());
  for (const std::string& name : names) {
    const std::string stem = formatted("{}/light/light_{}", *root, name);
    const Model model = Model::load(stem + ".onnx", {.device = device_name()});
    const std::string& input = std::ranges::find(model.inputs(), true, &TensorInfo::required)->name;
    const Tensor y = model.run({{input, Tensor(ramp, {1, 3, 224, 224})}}).at(model.outputs()[0].name);
    const Tolerance tolerance = read_tolerance(formatted("{}/real/test_{}", *root, name));
    EXPECT_EQ(find_difference(to_array(y), to_array(load_tensor(stem + "_output_0.pb")), tolerance), std::nullopt)
        << name;
  }
}

TEST(OnnxUnsupportedList, NamesOnlyCasesThatExist) {
  const Paths directories = standard_directories();
  if (directories.empty()) GTEST_SKIP() << "TREADLE_ONNX_TEST_DATA is not set";
  for (const std::string& pattern : unsupported_patterns()) {
    EXPECT_TRUE(std::any_of(directories.begin(), directories.end(), [&](const std::string& directory) {
      return matches(pattern, name_of(directory));
    })) << pattern;
  }
}

}  // namespace
}  // namespace treadle::onnx
