#pragma once

#include <memory>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "device/device.h"

namespace treadle::testing {

/// The devices that suites run on: those in TREADLE_TEST_DEVICES, separated by spaces, or else one of each kind.
std::vector<std::string> device_names();

/// Whether long matrices run whole (TREADLE_TEST_FULL) or as a seeded sample.
bool is_full_run();

/// A test that runs on every device. A missing one is a skip, unless TREADLE_TEST_REQUIRE names its back end.
class DeviceTest : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;

  const std::string& device_name() const { return GetParam(); }
  /// Opened once, and shared between tests.
  const std::shared_ptr<device::Device>& device() const { return device_; }
  const ir::Capabilities& capabilities() const { return device_->capabilities(); }

 private:
  std::shared_ptr<device::Device> device_;
};

std::string device_label(const ::testing::TestParamInfo<std::string>& info);

}  // namespace treadle::testing

/// Declares `Suite`, whose `TEST_P`s run on every device.
#define TREADLE_DEVICE_SUITE(Suite, Base)                                                    \
  using Suite = Base; /* NOLINT(bugprone-macro-parentheses) */                               \
  INSTANTIATE_TEST_SUITE_P(On, Suite, ::testing::ValuesIn(treadle::testing::device_names()), \
                           treadle::testing::device_label)
