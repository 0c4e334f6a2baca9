#include "package/export/cases.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "base/dtype.h"
#include "base/hash.h"

namespace treadle::exporter {
namespace {

/// A prime that divides no size of a case, so that no two lines of a tensor nearby are alike.
constexpr size_t pattern_period = 53;

Json data_of(const std::vector<double>& elements) {
  if (elements.size() > pattern_period &&
      std::equal(elements.begin() + pattern_period, elements.end(), elements.begin())) {
    const std::vector<double> cycle(elements.begin(), elements.begin() + pattern_period);
    return Json::object({{"kind", "cycle"}, {"values", Json::list(cycle)}});
  }
  return Json::object({{"kind", "values"}, {"values", Json::list(elements)}});
}

Json ports_of(const std::vector<CaseTensor>& tensors, FunctionRef<void(const CaseTensor&, Json&)> complete) {
  Json ports = Json::object();
  for (const CaseTensor& tensor : tensors) {
    Json entry = Json::object({{"dtype", formatted("{}", tensor.dtype)}, {"shape", Json::list(tensor.array.shape)}});
    complete(tensor, entry);
    ports.add(tensor.port, std::move(entry));
  }
  return ports;
}

int64_t bytes_of(const std::vector<CaseTensor>& tensors) {
  int64_t bytes = 0;
  for (const CaseTensor& tensor : tensors) {
    const reference::Sizes& shape = tensor.array.shape;
    bytes += byte_size(tensor.dtype, std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies()));
  }
  return bytes;
}

}  // namespace

reference::Array patterned(reference::Sizes shape, uint64_t seed, double limit) {
  size_t position = 0;
  return reference::Array::tabulate(std::move(shape), [&](const reference::Sizes&) {
    return (static_cast<double>(hash_combine(seed, position++ % pattern_period) % 33) / 16 - 1) * limit;
  });
}

Json tests_document(std::span<const TestCase> cases) {
  const auto add_data = [](const CaseTensor& tensor, Json& entry) {
    entry.add("data", data_of(tensor.array.elements));
  };
  Json list = Json::list();
  for (const TestCase& test : cases) {
    // Sums are float32 for either type, and float16 adds one rounding.
    constexpr double of_sums = 1e-5;
    Json entry = Json::object({{"name", test.name}});
    entry.add_if_any("attrs", test.attributes);
    entry.add("tolerance", of_sums * test.scale);
    entry.add("relTolerance", test.outputs[0].dtype == DType::f16 ? 1e-3 : of_sums);
    entry.add("inputs", ports_of(test.inputs, add_data));
    entry.add("outputs", ports_of(test.outputs, add_data));
    list.push(std::move(entry));
  }
  return Json::object({{"cases", list}});
}

Json benchmarks_document(std::span<const BenchCase> cases) {
  Json list = Json::list();
  int seed = 0;
  for (const BenchCase& bench : cases) {
    Json entry = Json::object({{"name", bench.name}});
    entry.add_if_any("attrs", bench.attributes);
    entry.add("inputs", ports_of(bench.inputs, [&](const CaseTensor& tensor, Json& port) {
                if (!tensor.array.elements.empty()) return port.add("data", data_of(tensor.array.elements));
                port.add("dist", "normal");
                port.add("seed", ++seed);
                port.add("scale", 0.01);  // Keeps a wide recurrence from amplifying its rounding errors.
              }));
    entry.add("outputs", ports_of(bench.outputs, [](const CaseTensor&, Json&) {}));
    const int64_t work = bench.operations > 0 ? bench.operations : bytes_of(bench.inputs) + bytes_of(bench.outputs);
    const Json metric =
        Json::object({{"type", bench.operations > 0 ? "gflops" : "bandwidth"}, {"value", std::to_string(work)}});
    entry.add("bench", Json::object({{"metrics", Json::list<Json>({metric})}}));
    list.push(std::move(entry));
  }
  return Json::object({{"tunableSpace", Json::object()}, {"cases", list}});
}

}  // namespace treadle::exporter
