#include "treadle/selftest.h"

#include <algorithm>
#include <cstdio>

#include "command.h"
#include "json.h"
#include "text.h"

namespace treadle::cli {
namespace {

void print_heading(const Device& device) {
  const DeviceInfo info = device.info();
  std::printf("treadle %s on %s: %s, %s\n", TREADLE_VERSION, info.name.c_str(), info.product.c_str(),
              info.driver.c_str());
  for (const auto& [name, value] : device.capabilities()) std::printf("  %-22s%s\n", name.c_str(), value.c_str());
  std::printf("\n%-8s%-11s%-17s%-9s%-9s%s\n", "", "family", "variant", "error", "allowed", "problem");
}

/// Flushed, so that the report shows how far it came even if the driver ends the process.
void print(const SelftestResult& result) {
  std::printf("%-8s%-11s%-17s%-9.1e%-9.1e%s%s%s\n", result.failure.empty() ? "ok" : "FAILED", result.family.c_str(),
              result.variant.empty() ? "-" : result.variant.c_str(), result.error, result.tolerance,
              result.problem.c_str(), result.failure.empty() ? "" : ": ", result.failure.c_str());
  std::fflush(stdout);
}

Json to_json(const Device& device, const SelftestReport& report, int64_t failed) {
  std::vector<Json> results;
  for (const SelftestResult& result : report.results) {
    results.push_back(Json::object({{"family", result.family},
                                    {"variant", result.variant},
                                    {"problem", result.problem},
                                    {"error", result.error},
                                    {"tolerance", result.tolerance},
                                    {"failure", result.failure}}));
  }
  const DeviceInfo info = device.info();
  const auto capabilities = device.capabilities();
  return Json::object(
      {{"version", TREADLE_VERSION},
       {"device", info.name},
       {"product", info.product},
       {"driver", info.driver},
       {"capabilities", Json::object({capabilities.begin(), capabilities.end()})},
       {"passed", std::ssize(results) - failed},
       {"failed", failed},
       {"variants_not_run", Json::array({report.variants_not_run.begin(), report.variants_not_run.end()})},
       {"results", Json::array(results)}});
}

}  // namespace

Action selftest(Arguments& /*arguments*/) {
  return [](const CommonOptions& common) {
    const Device device(common.device);
    if (!common.json) print_heading(device);
    const SelftestReport report = treadle::selftest(device, [&](const SelftestResult& result) {
      if (!common.json) print(result);
    });
    const int64_t failed =
        std::ranges::count_if(report.results, [](const auto& result) { return !result.failure.empty(); });
    if (common.json) {
      to_json(device, report, failed).print();
    } else {
      if (!report.variants_not_run.empty())
        std::printf("\nnot run on this device: %s", join(report.variants_not_run).c_str());
      std::printf("\n%zu passed, %zu failed\n", report.results.size() - failed, static_cast<size_t>(failed));
    }
    return failed == 0 ? Exit::success : Exit::failure;
  };
}

}  // namespace treadle::cli
