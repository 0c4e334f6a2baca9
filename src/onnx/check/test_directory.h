#pragma once

#include "onnx/check/compare.h"
#include "onnx/run/session.h"

namespace treadle::onnx {

/// One `test_data_set_*` folder. Both lists are in the graph's order, and the outputs may be fewer than its own.
struct DataSet {
  std::string name;
  std::vector<Data> inputs;
  std::vector<Data> outputs;
};

/// Throws `FileError` if there are none, or one has no outputs.
std::vector<DataSet> read_data_sets(const std::string& directory, const Session& session);

Tolerance read_tolerance(const std::string& directory);

}  // namespace treadle::onnx
