#include <algorithm>
#include <cstdio>
#include <memory>

#include "package/arguments.h"
#include "text.h"

namespace treadle::cli {
namespace {

struct BenchArguments {
  PackageArguments package;
  BenchOptions bench;
  bool skips_search = false;
};

std::string describe_tunables(const PackageValues& tunables) {
  std::vector<std::string> settings;
  for (const auto& [name, value] : tunables) settings.push_back(name + "=" + value.to_json());
  return join(settings);
}

Json json_of(const PackageValue& value) {
  return std::visit(
      [&]<class T>(const T& content) {
        if constexpr (std::same_as<T, PackageValue::List>) {
          return Json(value.to_json());
        } else {
          return Json(content);
        }
      },
      value.content);
}

Json json_of(const PackageTiming& timing) {
  std::vector<std::pair<std::string, Json>> tunables;
  for (const auto& [name, value] : timing.tunables) tunables.emplace_back(name, json_of(value));
  const auto outcome = timing.failure.empty() ? std::pair<std::string, Json>("seconds", timing.seconds)
                                              : std::pair<std::string, Json>("failure", timing.failure);
  return Json::object({{"variant", timing.variant}, {"tunables", Json::object(tunables)}, outcome});
}

Json json_of(const PackageBenchResult& result) {
  std::vector<std::pair<std::string, Json>> members{{"name", result.name}, {"chosen", json_of(result.chosen)}};
  if (!result.chosen.failure.empty()) return Json::object(members);
  std::vector<Json> candidates;
  for (const PackageTiming& candidate : result.candidates) candidates.push_back(json_of(candidate));
  members.insert(members.end(), {{"best", json_of(result.best)}, {"candidates", Json::array(candidates)}});
  if (result.built_in_seconds) members.emplace_back("built_in_seconds", *result.built_in_seconds);
  if (result.bytes) members.emplace_back("bytes", *result.bytes);
  if (result.operations) members.emplace_back("operations", *result.operations);
  return Json::object(members);
}

void print_bench_result(const PackageBenchResult& result) {
  const PackageTiming& chosen = result.chosen;
  std::printf("%s\n", result.name.c_str());
  if (!chosen.failure.empty()) {
    std::printf("  failed: %s\n", chosen.failure.c_str());
    return;
  }
  std::printf("  package   %10.1f us  %s", chosen.seconds * 1e6, chosen.variant.c_str());
  if (result.bytes) std::printf(", %.1f GB/s", *result.bytes / chosen.seconds / 1e9);
  if (result.operations) std::printf(", %.1f GFLOP/s", *result.operations / chosen.seconds / 1e9);
  if (result.built_in_seconds) {
    std::printf("\n  built in  %10.1f us  the package takes %.2f times that\n", *result.built_in_seconds * 1e6,
                chosen.seconds / *result.built_in_seconds);
  } else {
    std::printf("\n  built in           none  %s\n", result.no_built_in.c_str());
  }
  if (result.candidates.empty()) return;
  const std::string settings =
      result.best.seconds < chosen.seconds ? describe_tunables(result.best.tunables) : "the defaults";
  std::printf("  best      %10.1f us  %s with %s, of %zu tried\n", result.best.seconds * 1e6,
              result.best.variant.c_str(), settings.c_str(), result.candidates.size());
  for (const PackageTiming& candidate : result.candidates) {
    if (!candidate.failure.empty())
      std::printf("  discarded %s: %s\n", describe_tunables(candidate.tunables).c_str(), candidate.failure.c_str());
  }
}

Exit bench_cases(BenchArguments options, const CommonOptions& common) {
  const Package package = options.package.open();
  const Device device = package_device(common);
  if (options.package.explains)
    return explain_cases(package, list_cases(package, "bench.json", options.bench.cases), WebGpuProfile(device),
                         common.json);
  if (device.info().is_software)
    std::fputs("this device is a software driver, so its times say little about a GPU\n", stderr);
  options.bench.search = !options.skips_search;
  std::vector<Json> rows;
  bool has_failed = false;
  bench_package(package, device, options.bench, [&](const PackageBenchResult& result) {
    has_failed = has_failed || !result.chosen.failure.empty();
    rows.push_back(json_of(result));
    if (!common.json) print_bench_result(result);
    std::fflush(stdout);
  });
  if (common.json)
    Json::object({{"package", package.name()}, {"device", device.info().name}, {"results", Json::array(rows)}}).print();
  if (rows.empty()) std::fputs("no case matches\n", stderr);
  return has_failed || rows.empty() ? Exit::failure : Exit::success;
}

}  // namespace

Action package_bench(Arguments& arguments) {
  const auto options = std::make_shared<BenchArguments>();
  options->package.declare(arguments);
  declare_filter(arguments, options->bench.cases);
  arguments.text("--preset", "NAME", options->bench.preset, "Only the cases of this preset, such as smoke");
  arguments.flag("--no-search", options->skips_search, "Leave the tunables at their defaults");
  return [options](const CommonOptions& common) { return bench_cases(*options, common); };
}

}  // namespace treadle::cli
