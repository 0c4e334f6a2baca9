#include "treadle/check.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "onnx/check/test_directory.h"
#include "onnx/open.h"
#include "onnx/tensors.h"
#include "treadle/cancel.h"

namespace treadle {
namespace {

namespace fs = std::filesystem;
using Status = CheckResult::Status;

std::optional<std::string> compare(const onnx::Data& actual, const onnx::Data& expected,
                                   const onnx::Tolerance& tolerance) {
  if (actual.kind != expected.kind || actual.tensors.size() != expected.tensors.size()) {
    return formatted("expected {} tensors, got {}, or one side is a sequence", expected.tensors.size(),
                     actual.tensors.size());
  }
  for (size_t i = 0; i < actual.tensors.size(); ++i) {
    auto difference =
        find_difference(onnx::to_array(actual.tensors[i]), onnx::to_array(expected.tensors[i]), tolerance);
    if (difference) return difference;
  }
  return std::nullopt;
}

CheckResult run_and_compare(const std::string& directory, const ModelOptions& options) {
  const auto session = onnx::open_session(onnx::load_document(directory + "/model.onnx"), options, true);
  const onnx::Tolerance tolerance = onnx::read_tolerance(directory);
  for (const onnx::DataSet& set : onnx::read_data_sets(directory, *session)) {
    const std::vector<onnx::Data> outputs = session->run(set.inputs);
    for (size_t i = 0; i < set.outputs.size(); ++i) {
      if (const auto difference = compare(outputs[i], set.outputs[i], tolerance)) {
        return {Status::failed,
                formatted("{}: output '{}': {}", set.name, session->document().graph.outputs[i].name, *difference)};
      }
    }
  }
  return {};
}

}  // namespace

std::vector<std::string> find_test_directories(const std::string& path) {
  std::vector<std::string> directories;
  try {
    if (fs::exists(fs::path(path) / "model.onnx")) return {path};
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path)) {
      if (entry.is_directory() && fs::exists(entry.path() / "model.onnx")) directories.push_back(entry.path().string());
    }
  } catch (const fs::filesystem_error& error) {
    fail<FileError>("cannot read {}: {}", path, error.code().message());
  }
  std::ranges::sort(directories);
  return directories;
}

CheckResult check_test_directory(const std::string& directory, const ModelOptions& options) {
  try {
    return run_and_compare(directory, options);
  } catch (const DeviceLost&) {
    throw;
  } catch (const Cancelled&) {
    throw;
  } catch (const Unsupported& error) {
    return {Status::unsupported, error.what()};
  } catch (const Error& error) {
    return {Status::failed, error.what()};
  }
}

}  // namespace treadle
