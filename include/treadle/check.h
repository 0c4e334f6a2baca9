#pragma once

#include <string>
#include <vector>

#include "treadle/model.h"

namespace treadle {

struct CheckResult {
  enum class Status : uint8_t { passed, failed, unsupported };

  Status status = Status::passed;
  std::string message;  ///< The first difference or the error; empty if it passed.
};

/// The ONNX test directories at or below `path`, sorted: those that hold a model.onnx. Throws `FileError`.
TREADLE_API std::vector<std::string> find_test_directories(const std::string& path);

/// Runs the directory's model on each of its `test_data_set_*` folders, and compares the outputs' types, shapes and
/// values. Floats may differ by `atol + rtol * |expected|`, from a data.json beside the model, or else 1e-7 and 1e-3.
/// Errors become results, except for `DeviceLost`.
TREADLE_API CheckResult check_test_directory(const std::string& directory, const ModelOptions& options = {});

}  // namespace treadle
