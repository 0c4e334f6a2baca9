#include <array>

#include "protocol.h"
#include "treadle/package_tools.h"

namespace treadle::web {
namespace {

PackageValue value_in(const Json& value) {
  if (value.contains("notFinite")) return std::stod(value["notFinite"].get<std::string>());
  if (!value.is_array()) return PackageValue::parse(value.dump());
  PackageValue::List items;
  for (const Json& item : value) items.push_back(value_in(item));
  return items;
}

PackageValues values_in(const Json& object) {
  PackageValues values;
  for (const auto& [name, value] : object.items()) values.emplace(name, value_in(value));
  return values;
}

Json to_json(const PackageTiming& timing) {
  Json tunables = Json::object();
  for (const auto& [name, value] : timing.tunables) tunables[name] = Json::parse(value.to_json());
  return {
      {"variant", timing.variant}, {"tunables", tunables}, {"seconds", timing.seconds}, {"failure", timing.failure}};
}

Json open_package(const Json& request) {
  // First, since a browser without it may also be unable to check digests.
  const Device device(request.at("device").get<std::string>());
  const Package package = Package::open(Folder(request.at("files")).path(), {.unsealed = request.at("unsealed")});
  return {{"name", package.name()}, {"id", keep(PackageKernel(package, device))}};
}

Json call_package(const Json& request) {
  PackageCall call{values_in(request.at("attrs")),
                   values_in(request.at("args")),
                   values_in(request.at("tunables")),
                   {},
                   request.at("variant")};
  for (const auto& [name, wanted] : request.at("outputs").items()) {
    OutputRequest& output = call.outputs[name];
    if (wanted.contains("dtype")) output.dtype = dtype_in(wanted["dtype"]);
    if (wanted.contains("shape")) output.shape = wanted["shape"].get<Shape>();
  }
  const NamedTensors outputs = kept<PackageKernel>(request.at("id"))(tensors_in(request.at("inputs")), call);
  return web::to_json(outputs, [&](const std::string&) { return request.at("stays").get<bool>(); });
}

Json run_tests(const Json& request) {
  const auto& kernel = kept<PackageKernel>(request.at("id"));
  test_package(kernel.package(), kernel.device(), {request.at("filter")}, [](const PackageTestResult& result) {
    constexpr std::array statuses{"passed", "failed", "skipped"};
    report({{"name", result.name},
            {"variant", result.variant},
            {"status", statuses.at(static_cast<size_t>(result.status))},
            {"message", result.message}});
  });
  return {};
}

Json run_benchmarks(const Json& request) {
  const auto& kernel = kept<PackageKernel>(request.at("id"));
  const BenchOptions options{{request.at("filter")}, request.at("preset"), request.at("search")};
  bench_package(kernel.package(), kernel.device(), options, [](const PackageBenchResult& result) {
    report({{"name", result.name},
            {"chosen", to_json(result.chosen)},
            {"best", to_json(result.best)},
            {"builtInSeconds", result.built_in_seconds ? Json(*result.built_in_seconds) : Json()}});
  });
  return {};
}

}  // namespace

Operations package_operations() {
  return {{"openPackage", open_package},
          {"callPackage", call_package},
          {"testPackage", run_tests},
          {"benchPackage", run_benchmarks}};
}

}  // namespace treadle::web
