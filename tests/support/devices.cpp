#include "support/devices.h"

#include <map>
#include <sstream>

#include "base/error.h"
#include "base/system.h"
#include "device/registry.h"
#include "support/assembling_device.h"

namespace treadle::testing {
namespace {

std::shared_ptr<device::Device> open_for_tests(const std::string& name) {
  if (name.starts_with("cpu,check")) device::adopt(name, with_ptxas(device::open(name)));
  return device::open(name);
}

}  // namespace

std::vector<std::string> device_names() {
  std::istringstream list(environment("TREADLE_TEST_DEVICES").value_or("cpu cpu,check cuda vulkan webgpu"));
  std::vector<std::string> names;
  for (std::string name; list >> name;) names.push_back(name);
  return names;
}

bool is_full_run() { return environment("TREADLE_TEST_FULL").has_value(); }

void DeviceTest::SetUp() {
  static std::map<std::string, std::shared_ptr<device::Device>> opened;
  std::shared_ptr<device::Device>& shared = opened[device_name()];
  try {
    if (!shared) shared = open_for_tests(device_name());
    device_ = shared;
  } catch (const Error& error) {
    const std::string backend = device_name().substr(0, device_name().find_first_of(":,"));
    if (environment("TREADLE_TEST_REQUIRE").value_or("cpu").find(backend) != std::string::npos) FAIL() << error.what();
    GTEST_SKIP() << error.what();
  }
}

std::string device_label(const ::testing::TestParamInfo<std::string>& info) { return identifier(info.param); }

}  // namespace treadle::testing
