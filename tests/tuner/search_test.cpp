#include <atomic>

#include "support/devices.h"
#include "support/errors.h"
#include "support/temporary_folder.h"
#include "treadle/kernel.h"
#include "treadle/tuning.h"

namespace treadle::testing {
namespace {

using Configuration = TunableKernel::Configuration;

constexpr int length = 64;

/// Finds the fixed point 2 of x / 2 + 1. It is reached within 30 `rounds`, so more are only slower. With `stores` 0 it
/// writes nothing.
TunableKernel fixed_point(const Device& device, std::vector<Configuration> configurations) {
  const Tensor out = Tensor::empty(DType::f32, {length}, device);
  const auto build = [=](const Configuration& configuration) -> TunableKernel::Launch {
    const auto body = [&](const kernel::Builder& k) {
      const kernel::Variable x = k.variable(k.value(DType::f32, k.local_index() + 100));
      k.loop(sym::symbol("rounds"), [&](const kernel::Index&) { x.set(x.get() * 0.5 + 1); });
      k.global(0, DType::f32, length).store(k.local_index(), x.get(), k.local_index() < sym::symbol("stores"));
    };
    if (configuration.contains("refused")) throw Unsupported("too large a tile");
    const Kernel kernel(device, "fixed_point", {.workgroup_size = length}, body);
    const int stores = configuration.contains("stores") ? configuration.at("stores") : length;
    return [=] {
      kernel.launch({out}, {{"rounds", configuration.at("rounds")}, {"stores", stores}});
      return std::vector{out};
    };
  };
  return {device, "fixed point", std::move(configurations), build};
}

class TunerTest : public DeviceTest {
 protected:
  void TearDown() override { Tuning().use(); }

  /// Enough to stand out from the cost of a launch.
  int many_rounds() const { return device_name().find("check") != std::string::npos ? 2000 : 60000; }

  TemporaryFolder folder_;
  TuningOptions options_{.file = folder_.path() + "/tuning.json"};
};

TREADLE_DEVICE_SUITE(Tuner, TunerTest);

TEST_P(Tuner, TakesTheFastestThatIsRight) {
  const Configuration slow{{"rounds", many_rounds()}}, right{{"rounds", 40}};
  const TunableKernel kernel = fixed_point(
      Device(device_name()), {slow, {{"rounds", 2}}, {{"rounds", 40}, {"stores", 63}}, {{"refused", 1}}, right});
  const TuningReport report = tune_kernel(kernel, options_);
  ASSERT_EQ(report.rejected.size(), 3);
  EXPECT_EQ(report.rejected[0].reason, "result 0 is off by 40, in values of up to 2");
  EXPECT_NE(report.rejected[1].reason.find("nan in place of 2"), std::string::npos);
  EXPECT_EQ(report.rejected[2].reason, "too large a tile");
  EXPECT_EQ(report.problems.at(0).choice, "rounds=40");
  EXPECT_LT(report.problems[0].microseconds, report.problems[0].untuned_microseconds);

  EXPECT_EQ(tuned_configuration(kernel), slow);
  Tuning::load(options_.file).use();
  EXPECT_EQ(tuned_configuration(kernel), right);
}

TEST_P(Tuner, ResumesAfterItsTimeOrAnInterruption) {
  TunableKernel kernel = fixed_point(Device(device_name()), {{{"rounds", many_rounds()}},
                                                             {{"rounds", 40}},
                                                             {{"rounds", many_rounds() / 2}},
                                                             {{"rounds", many_rounds() / 3}}});
  EXPECT_EQ(tune_kernel(kernel, {.file = options_.file, .seconds = 1e-9}).candidates_left, 2);
  const auto stop = [](const TuningProgress&) { throw Unsupported("stop"); };
  EXPECT_ERROR(tune_kernel(kernel, {.file = options_.file, .progress = stop}), Unsupported, "stop");
  const TuningReport last = tune_kernel(kernel, options_);
  EXPECT_EQ(last.candidates_tried, 1);
  EXPECT_EQ(last.problems.at(0).choice, "rounds=40");
  EXPECT_EQ(last.problems[0].candidates_tried, 4);

  kernel.configurations.erase(kernel.configurations.begin() + 1);
  EXPECT_EQ(tune_kernel(kernel, options_).candidates_tried, 2) << "a choice that is gone starts the search again";
  EXPECT_NE(Tuning::load(options_.file).problems().at(0).choice, "rounds=40");
  kernel.build = [](const Configuration&) -> TunableKernel::Launch { throw Unsupported("built again"); };
  EXPECT_EQ(tune_kernel(kernel, options_).candidates_tried, 0);
}

TEST(TunerOnCpu, DropsASlowCandidateAfterTwoLaunches) {
  const TemporaryFolder folder;
  TunableKernel kernel = fixed_point(Device("cpu"), {{{"rounds", 40}}, {{"rounds", 1'000'000}}});
  std::atomic<int> slow_launches = 0;
  kernel.build = [&, build = kernel.build](const Configuration& configuration) {
    return [&, launch = build(configuration), is_slow = configuration.at("rounds") > 40] {
      slow_launches += is_slow ? 1 : 0;
      return launch();
    };
  };
  EXPECT_EQ(tune_kernel(kernel, {.file = folder.path() + "/tuning.json"}).problems.at(0).choice, "rounds=40");
  EXPECT_EQ(slow_launches, 2);
}

TEST(TunerOnCpu, DoesNotRetryACandidateThatLostTheDevice) {
  const TemporaryFolder folder;
  const TuningOptions options{.file = folder.path() + "/tuning.json"};
  TunableKernel kernel = fixed_point(Device("cpu"), {{{"rounds", 40}}, {{"fatal", 1}}, {{"rounds", 41}}});
  kernel.build = [build = kernel.build](const Configuration& configuration) -> TunableKernel::Launch {
    if (!configuration.contains("fatal")) return build(configuration);
    return []() -> std::vector<Tensor> { throw DeviceLost("gone"); };
  };
  EXPECT_ERROR(tune_kernel(kernel, options), DeviceLost, "kernel fixed point, as fatal=1: gone");
  EXPECT_EQ(tune_kernel(kernel, options).candidates_tried, 1);
}

TEST(TunerOnCpu, ChecksItsOptions) {
  const TunableKernel kernel = fixed_point(Device("cpu"), {{{"rounds", 40}}});
  EXPECT_ERROR(tune_kernel(kernel, {}), InvalidArgument, "needs a file");
  EXPECT_ERROR(tune_kernel(kernel, {.file = "absent/tuning.json"}), FileError, "cannot write absent/tuning.json");
  EXPECT_ERROR(tune_kernel(kernel, {.file = "tuning.json", .seconds = 0}), InvalidArgument, "must be positive");
  EXPECT_ERROR(tuned_configuration(fixed_point(Device("cpu"), {})), InvalidArgument, "has no configurations");
}

}  // namespace
}  // namespace treadle::testing
