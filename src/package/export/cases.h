#pragma once

#include <span>

#include "package/export/json.h"
#include "reference/array.h"

namespace treadle::exporter {

struct CaseTensor {
  std::string port;
  DType dtype = DType::f32;
  reference::Array array;  ///< A benchmark's has no elements, unless their values matter.
};

struct TestCase {
  std::string name;
  Json attributes;
  std::vector<CaseTensor> inputs;
  std::vector<CaseTensor> outputs;
  /// The error allowed, relative to each expected value, is the element type's. This much of the values' scale is added
  /// to it, for sums that cancel.
  double scale = 1;
};

struct BenchCase {
  std::string name;
  Json attributes;
  std::vector<CaseTensor> inputs;
  std::vector<CaseTensor> outputs;
  int64_t operations = 0;  ///< Of floating point in a call; 0 where the bytes moved say more.
};

/// Values within `limit`, a power of two, that float16 holds exactly. They repeat, so that large inputs take little
/// text.
reference::Array patterned(reference::Sizes shape, uint64_t seed, double limit = 1);

/// Such as "8x64x56".
inline std::string shape_name(const reference::Sizes& shape) { return join(shape, "x"); }

Json tests_document(std::span<const TestCase> cases);
Json benchmarks_document(std::span<const BenchCase> cases);

}  // namespace treadle::exporter
