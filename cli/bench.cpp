#include <algorithm>
#include <chrono>
#include <cinttypes>
#include <cstdio>

#include "json.h"
#include "model_arguments.h"
#include "text.h"

namespace treadle::cli {
namespace {

struct BenchOptions {
  ModelArguments model;
  int runs = 0;
};

constexpr int warm_ups = 2;
constexpr double default_milliseconds = 1000;
constexpr size_t fewest_default_runs = 5;

double milliseconds_of(FunctionRef<void()> work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

/// Sorted. With no count, it runs for about a second.
std::vector<double> time_runs(size_t count, FunctionRef<void()> run) {
  for (int i = 0; i < warm_ups; ++i) run();
  std::vector<double> times;
  double total = 0;
  while (count > 0 ? times.size() < count : times.size() < fewest_default_runs || total < default_milliseconds) {
    total += times.emplace_back(milliseconds_of(run));
  }
  std::ranges::sort(times);
  return times;
}

Exit time_model(const BenchOptions& options, const CommonOptions& common) {
  std::optional<Model> model;
  const double loading = milliseconds_of([&] { model = options.model.load(common); });
  const Device& device = model->device();
  NamedTensors inputs = options.model.inputs_for(*model);
  for (auto& [name, tensor] : inputs) tensor = tensor.to(device);

  const auto run = [&] {
    model->run(inputs);
    device.synchronize();
  };
  const double first = loading + milliseconds_of(run);
  const std::vector<double> times = time_runs(options.runs, run);
  const double median = times[times.size() / 2];
  const double slow = times[times.size() * 9 / 10];
  const DeviceStatistics statistics = device.statistics();

  if (common.json) {
    Json::object({{"device", device.info().name},
                  {"first_answer_ms", first},
                  {"runs", std::ssize(times)},
                  {"median_ms", median},
                  {"minimum_ms", times.front()},
                  {"p90_ms", slow},
                  {"kernels_compiled", statistics.kernels_compiled},
                  {"kernels_read_from_cache", statistics.kernels_read_from_cache},
                  {"peak_bytes", statistics.peak_bytes_in_use}})
        .print();
    return Exit::success;
  }
  std::printf("device        %s (%s)\n", device.info().name.c_str(), device.info().product.c_str());
  std::printf("first answer  %.0f ms, with %" PRId64 " kernels compiled and %" PRId64 " read from the cache\n", first,
              statistics.kernels_compiled, statistics.kernels_read_from_cache);
  std::printf("latency       %.3f ms, the median of %zu runs (minimum %.3f, 90th percentile %.3f)\n", median,
              times.size(), times.front(), slow);
  std::printf("peak memory   %s\n", describe_bytes(statistics.peak_bytes_in_use).c_str());
  return Exit::success;
}

}  // namespace

Action bench(Arguments& arguments) {
  const auto options = std::make_shared<BenchOptions>();
  options->model.declare(arguments, false);
  arguments.count("--runs", options->runs, "How many runs to time; by default, a second's worth");
  return [options](const CommonOptions& common) { return time_model(*options, common); };
}

}  // namespace treadle::cli
