#include "treadle/kernel.h"

#include "support/devices.h"
#include "support/errors.h"
#include "treadle/memory.h"

namespace treadle::testing {
namespace {

using enum DType;
using kernel::Builder;
using kernel::Index;
using Floats = std::vector<float>;
using Integers = std::vector<int32_t>;

/// y += a * x
Kernel make_axpy(const Device& device) {
  const Index n = sym::symbol("n");
  return Kernel(device, "axpy", {.workgroups = ceil_div(n, 64), .workgroup_size = 64}, [&](const Builder& k) {
    const Index i = k.global_index();
    const kernel::Buffer y = k.global(1, f32, n);
    y.store(i, fma(k.scalar("a", f32), k.global(0, f32, n).load(i, i < n), y.load(i, i < n)), i < n);
  });
}

TREADLE_DEVICE_SUITE(UserKernels, DeviceTest);

TEST_P(UserKernels, RunWithInferredAndGivenSizes) {
  const Device device(device_name());
  const Kernel axpy = make_axpy(device);
  const Tensor x = Tensor(Floats{1, 2, 3}, {3}).to(device), y = Tensor(Floats{10, 20, 30}, {3}).to(device);
  axpy.launch({x, y}, {{"a", 0.5}});
  EXPECT_EQ(y.to_vector<float>(), (Floats{10.5, 21, 31.5}));
  axpy.launch({x, y}, {{"a", -2}, {"n", size_t{2}}});
  axpy.launch({x, y}, {{"a", 100}, {"n", 0}});
  EXPECT_EQ(y.to_vector<float>(), (Floats{8.5, 17, 31.5}));

  const Recording recording = device.record([&] { axpy.launch({x, y}, {{"a", 1}}); });
  recording.replay();
  recording.replay();
  EXPECT_EQ(y.to_vector<float>(), (Floats{10.5, 21, 37.5}));
}

TEST_P(UserKernels, CheckTheirArguments) {
  const Device device(device_name());
  const Kernel axpy = make_axpy(device);
  const Tensor x = Tensor::empty(f32, {3}, device), y = Tensor::empty(f32, {3}, device);
  const std::map<std::string, Number> a{{"a", 1}};
  EXPECT_ERROR(axpy.launch({x}, a), InvalidArgument, "kernel axpy: it takes 2 tensors, got 1");
  EXPECT_ERROR(axpy.launch({Tensor(Floats(3), {3}), y}, a), InvalidArgument, "tensor 0 is on the host");
  EXPECT_ERROR(axpy.launch({x, Tensor::empty(f32, {3}, Device("cpu,threads=1"))}, a), InvalidArgument,
               "another device");
  EXPECT_ERROR(axpy.launch({Tensor::empty(i32, {3}, device), y}, a), InvalidArgument, "must hold float32, got int32");
  EXPECT_ERROR(axpy.launch({Tensor::empty(f32, {2}, device), y}, a), InvalidArgument, "needs 3 elements, got 2");
  EXPECT_ERROR(axpy.launch({y, y}, a), InvalidArgument, "tensor 1 is written, and shares memory with tensor 0");
  EXPECT_ERROR(axpy.launch({x, y}), InvalidArgument, "'a': no value");
  EXPECT_ERROR(axpy.launch({x, y}, {{"alpha", 1}}), InvalidArgument, "no number 'alpha', only [a, n]");
  EXPECT_ERROR(axpy.launch({x, y}, {{"a", 1}, {"n", 1.5}}), InvalidArgument, "expected an integer");
  EXPECT_ERROR(axpy.launch({x, y}, {{"a", 1}, {"n", -1}}), InvalidArgument, "expected at least 0, got -1");
  EXPECT_ERROR(axpy.launch({x, y}, {{"a", 1}, {"n", int64_t{1} << 31}}), InvalidArgument, "does not fit in int32");
}

TEST_P(UserKernels, RefuseLaunchesThatTheDeviceCannotRun) {
  const Device device(device_name());
  const auto number = [](const Builder& k) { k.global(0, i32, 4).store(k.workgroup_index(), k.workgroup_index()); };
  const auto run = [&](KernelOptions options, int64_t workgroups) {
    options.workgroups = sym::symbol("groups");
    options.workgroup_size = 1;
    const Tensor out = Tensor::empty(i32, {4}, device);
    Kernel(device, "number", options, number).launch({out}, {{"groups", workgroups}});
    return out.to_vector<int32_t>();
  };
  EXPECT_ERROR(run({}, (1 << 30) + 1), InvalidArgument, "set wide_indices");
  EXPECT_EQ(run({.wide_indices = true}, 4), (Integers{0, 1, 2, 3}));
  EXPECT_ERROR(run({.cluster_size = 32}, 32), Unsupported, "clusters of 32");
  EXPECT_ERROR(run({.cooperative = true}, 1 << 20), Error, "cooperative");
  if (capabilities().max_cluster_size > 1) {
    EXPECT_EQ(run({.cluster_size = 2}, 4), (Integers{0, 1, 2, 3}));
    EXPECT_ERROR(run({.cluster_size = 2}, 3), InvalidArgument, "whole clusters of 2");
  }
  const auto with_shared = [&](const Index& length) {
    Kernel(device, "hoard", {}, [&](const Builder& k) { k.shared(f32, length); });
  };
  EXPECT_ERROR(with_shared(capabilities().max_shared_bytes), Unsupported, "bytes of shared memory");
  EXPECT_ERROR(with_shared(sym::symbol("n")), InvalidArgument, "needs a constant length");
}

TEST(PtxKernel, NeedsCuda) {
  EXPECT_ERROR(PtxKernel(Device("cpu"), ".entry k() { ret; }"), Unsupported, "PTX needs a CUDA device, got cpu");
  EXPECT_ERROR(make_axpy(Device("cpu")).occupancy(), Unsupported, "occupancy needs a CUDA device");
}

/// `place` writes `scale` times its block's position, plus the sum of a structure's two members.
constexpr const char* two_entries = R"(
.version 7.0
.target sm_75
.address_size 64
.extern .shared .align 4 .b8 staged[];
.visible .entry idle() { ret; }
.visible .entry place(.param .u64 .ptr .global out, .param .f32 scale, .param .u16 unused, .param .align 4 .b8 pair[8]) {
  .reg .b32 %i, %j, %a, %b;
  .reg .b64 %at;
  mov.u32 %i, %ctaid.z; mov.u32 %j, %ctaid.y; mov.u32 %a, %nctaid.y; mad.lo.u32 %i, %i, %a, %j;
  mov.u32 %j, %ctaid.x; mov.u32 %a, %nctaid.x; mad.lo.u32 %i, %i, %a, %j;
  ld.param.f32 %a, [pair]; ld.param.f32 %b, [pair+4]; add.f32 %b, %a, %b;
  st.volatile.shared.f32 [staged+60000], %b; ld.volatile.shared.f32 %b, [staged+60000];
  ld.param.f32 %a, [scale]; cvt.rn.f32.u32 %j, %i; fma.rn.f32 %a, %a, %j, %b;
  ld.param.u64 %at, [out]; mad.wide.u32 %at, %i, 4, %at; st.f32 [%at], %a;
  ret;
})";

using PtxKernels = DeviceTest;
INSTANTIATE_TEST_SUITE_P(On, PtxKernels, ::testing::Values("cuda"), device_label);

std::vector<std::byte> pair_of(float a, float b) {
  const std::array pair{a, b};
  const auto bytes = std::as_bytes(std::span(pair));
  return {bytes.begin(), bytes.end()};
}

TEST_P(PtxKernels, RunOnGridsOfThreeAxes) {
  const Device device(device_name());
  const PtxKernel place(device, two_entries, "place");
  const Extent cluster{capabilities().max_cluster_size > 1 ? 2 : 1};
  const PtxLaunch plain{.grid = {2, 3, 4}, .shared_bytes = 60004};
  for (const PtxLaunch& launch : {plain, {plain.grid, {}, cluster, 60004}, {plain.grid, {}, {}, 60004, true}}) {
    const Tensor out = Tensor(Floats(24), {24}).to(device);
    Floats expected;
    for (int i = 0; i < 24; ++i) expected.push_back(0.5F * i + 7);
    place.launch(launch, {out, 0.5, -1, pair_of(3, 4)});
    EXPECT_EQ(out.to_vector<float>(), expected);

    const Recording recording = device.record([&] { place.launch(launch, {out, 0, 0, pair_of(1, 1)}); });
    EXPECT_EQ(out.to_vector<float>(), expected);
    recording.replay();
    EXPECT_EQ(out.to_vector<float>(), Floats(24, 2));
  }
  EXPECT_GT(place.occupancy({}), place.occupancy(plain));
  EXPECT_GE(make_axpy(device).occupancy(), 16);
}

TEST_P(PtxKernels, CheckTheirTextAndArguments) {
  const Device device(device_name());
  EXPECT_ERROR(PtxKernel(device, two_entries), InvalidArgument, "one of [idle, place]");
  EXPECT_ERROR(PtxKernel(device, "hello"), InvalidArgument, "no .entry");
  EXPECT_ERROR(PtxKernel(device, ".version 7.0\n.target sm_75\n.entry k() {\njump; }"), InvalidArgument, "line 4");
  const PtxKernel place(device, two_entries, "place");
  const Tensor out = Tensor::empty(f32, {1}, device);
  const auto pair = pair_of(0, 0);
  EXPECT_ERROR(place.launch({}, {out}), InvalidArgument, "kernel place: it takes 4 arguments, got 1");
  EXPECT_ERROR(place.launch({}, {0, 1, 1, pair}), InvalidArgument, "argument 0 (out): expected a tensor");
  EXPECT_ERROR(place.launch({}, {out, out, 1, pair}), InvalidArgument, "argument 1 (scale): expected a number");
  EXPECT_ERROR(place.launch({}, {out, 1, 0.5, pair}), InvalidArgument, "expected an integer");
  EXPECT_ERROR(place.launch({}, {out, 1, 65536, pair}), InvalidArgument, "does not fit in uint16");
  EXPECT_ERROR(place.launch({}, {out, 1, 1, 1}), InvalidArgument, "the 8 bytes of a structure");
  EXPECT_ERROR(place.launch({}, {out, 1, 1, std::vector<std::byte>(4)}), InvalidArgument, "expected 8 bytes, got 4");
  const std::vector<PtxArgument> fine{out, 1, 1, pair};
  EXPECT_ERROR(place.launch({.grid = {1, 65536}}, fine), InvalidArgument, "the grid must be");
  EXPECT_ERROR(place.launch({.block = {64, 64}}, fine), InvalidArgument, "at most 1024 threads");
  EXPECT_ERROR(place.launch({.shared_bytes = 1 << 20}, fine), InvalidArgument, "dynamic shared memory");
  EXPECT_ERROR(place.launch({.grid = {1 << 20}, .cooperative = true}, fine), InvalidArgument, "cooperative");
  place.launch({.shared_bytes = 60004}, {out, 1, 1, pair_of(2, 3)});
  EXPECT_EQ(out.to_vector<float>(), Floats{5});
}

}  // namespace
}  // namespace treadle::testing
