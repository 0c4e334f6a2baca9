#include "treadle/check.h"

#include <array>
#include <cinttypes>
#include <cstdio>
#include <memory>

#include "command.h"
#include "json.h"
#include "model_arguments.h"
#include "treadle/error.h"

namespace treadle::cli {
namespace {

struct CheckOptions {
  std::vector<std::string> paths;
  CompileArguments compile;
};

constexpr std::array status_names{"passed", "failed", "unsupported"};

std::vector<std::string> test_directories(const std::vector<std::string>& paths) {
  std::vector<std::string> all;
  for (const std::string& path : paths) {
    const std::vector<std::string> found = find_test_directories(path);
    if (found.empty()) throw FileError(path + ": there is no model.onnx in it or below it");
    all.insert(all.end(), found.begin(), found.end());
  }
  return all;
}

Exit check_all(const CheckOptions& options, const CommonOptions& common) {
  const std::vector<std::string> directories = test_directories(options.paths);
  const ModelOptions model_options = options.compile.options_for(common);
  std::vector<Json> results;
  int64_t passed = 0;
  for (const std::string& directory : directories) {
    const CheckResult result = check_test_directory(directory, model_options);
    const char* status = status_names.at(static_cast<size_t>(result.status));
    passed += result.status == CheckResult::Status::passed;
    results.push_back(Json::object({{"directory", directory}, {"status", status}, {"message", result.message}}));
    if (common.json) continue;
    std::printf("%-12s%s%s%s\n", status, directory.c_str(), result.message.empty() ? "" : ": ", result.message.c_str());
    std::fflush(stdout);
  }
  const int64_t failed = std::ssize(directories) - passed;
  if (common.json) {
    Json::object({{"device", model_options.device.info().name},
                  {"passed", passed},
                  {"failed", failed},
                  {"results", Json::array(results)}})
        .print();
  } else {
    std::printf("%" PRId64 " passed, %" PRId64 " failed\n", passed, failed);
  }
  return failed == 0 ? Exit::success : Exit::failure;
}

}  // namespace

Action check(Arguments& arguments) {
  const auto options = std::make_shared<CheckOptions>();
  arguments.each(
      "directories", "DIR", [options](const std::string& path) { options->paths.push_back(path); },
      "Test directories, or folders to search for them");
  options->compile.declare(arguments);
  return [options](const CommonOptions& common) { return check_all(*options, common); };
}

}  // namespace treadle::cli
