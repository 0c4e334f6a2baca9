#include "device/conformance.h"
#include "device/registry.h"
#include "ir/trace.h"
#include "support/errors.h"
#include "treadle/kernel/hopper.h"

namespace treadle::testing {
namespace {

using enum DType;
using namespace experimental;

/// A kernel that is right, except when it is traced with `faulty`.
struct PlantedFault {
  const char* name;
  const char* report;
  ir::LaunchShape shape;
  void (*body)(const Builder& k, bool faulty);
};

constexpr int length = 4096;

Buffer input(const Builder& k) { return k.global(0, f32, length); }
Buffer output(const Builder& k) { return k.global(1, f32, length); }
Buffer flags(const Builder& k) { return k.global(2, i32, 4); }
void finish(const Builder& k, const Value& value) { output(k).store(k.global_index(), value); }
Condition is_first(const Builder& k) { return equal(k.local_index(), 0); }

/// Shared memory in which each invocation has written one element.
Buffer staged(const Builder& k) {
  Buffer shared = k.shared(f32, k.workgroup_size(), 128);
  shared.store(k.local_index(), k.local_index());
  return shared;
}

Value mirrored(const Builder& k, const Buffer& shared) { return shared.load(k.workgroup_size() - 1 - k.local_index()); }

Mbarrier new_mbarrier(const Builder& k, int arrivals) {
  Mbarrier barrier{k.shared(u64, 1), 0};
  k.when(is_first(k), [&] { initialize(barrier, arrivals); });
  async_fence(k);
  k.barrier();
  return barrier;
}

TensorMap rows_of(const Buffer& global) { return tensor_map(global, {0, {64, 64}, {1, 64}, {64, 1}}); }

void fetch_row(const Builder& k, const Buffer& row, const Mbarrier& landed, int expected_bytes = 256) {
  k.when(is_first(k), [&] {
    arrive_expecting(landed, expected_bytes);
    tensor_load(row, 0, rows_of(input(k)), {0, 0}, landed);
  });
}

enum class Slip : uint8_t { none, no_async_fence, no_warpgroup_fence, early_read, early_overwrite };

void warpgroup_product(const Builder& k, Slip slip) {
  const Buffer tile = k.shared(f16, 64 * 64, 1024);
  k.loop(32, [&](const Index& i) { tile.store(i * 128 + k.local_index(), 1); });
  if (slip != Slip::no_async_fence) async_fence(k);
  k.barrier();
  const Variable sum = warpgroup_accumulator(k, 8);
  if (slip != Slip::no_warpgroup_fence) warpgroup_fence(k);
  warpgroup_mma(sum, SharedMatrix{tile, 0}, {tile, 0}, false);
  warpgroup_commit(k);
  warpgroup_wait(k, slip == Slip::early_read || slip == Slip::early_overwrite ? 1 : 0, {sum});
  if (slip != Slip::early_overwrite) finish(k, sum.get()[0]);
  k.barrier();
  tile.store(k.local_index(), 2);
}

void pass_message(const Builder& k, MemoryOrder signal, int receiver) {
  const auto receive = [&] {
    k.do_while([&] { return equal(flags(k).load(0, true, MemoryOrder::acquire), 0); });
    output(k).store(1, output(k).load(0));
  };
  k.when(equal(k.workgroup_index(), receiver), receive, [&] {
    output(k).store(0, 5);
    flags(k).store(0, 1, true, signal);
  });
}

// clang-format off
const PlantedFault planted_faults[] = {
    {"ReadPastABuffer", "(load) in workgroup 1, invocation 31: out of bounds: it reads element 4096 of buffer 0", {2, 32},
     [](const Builder& k, bool faulty) { finish(k, input(k).load(k.global_index() + (faulty ? 4033 : 4032))); }},
    {"WriteBeforeSharedMemory", "out of bounds: it writes element -1 of shared", {1, 32},
     [](const Builder& k, bool faulty) {
       const Buffer shared = k.shared(f32, 32);
       shared.store(k.local_index() - (faulty ? 1 : 0), 1);
       finish(k, shared.load(k.local_index()));
     }},
    {"IndexPastAPrivateArray", "out of bounds: it writes element 3 of local", {1, 4},
     [](const Builder& k, bool faulty) {
       const Buffer own = k.local(f32, faulty ? 3 : 4);
       own.store(k.local_index(), 1);
       finish(k, own.load(k.local_index()));
     }},
    {"MisalignedVector", "misaligned: element 2 of buffer 0", {1, 32},
     [](const Builder& k, bool faulty) { finish(k, input(k).load_vector(k.local_index() * (faulty ? 2 : 4), 4)[3]); }},
    {"UnwrittenSharedMemory", "unwritten memory: it reads element 31", {1, 32},
     [](const Builder& k, bool faulty) {
       const Buffer shared = k.shared(f32, 32);
       shared.store(k.local_index(), 1, k.local_index() < (faulty ? 31 : 32));
       finish(k, shared.load(k.local_index()));
     }},
    {"UnsetPrivateElement", "a private value that was never set", {1, 32},
     [](const Builder& k, bool faulty) {
       const Buffer own = k.local(f32, 2);
       own.store(1, 1, k.local_index() < 9);
       finish(k, own.load(1, k.local_index() < (faulty ? 10 : 9)) * 2);
     }},
    {"NoBarrierBeforeReading", "race: it reads element 0 of shared", {1, 64},
     [](const Builder& k, bool faulty) {
       const Buffer shared = staged(k);
       faulty ? k.subgroup_barrier() : k.barrier();
       finish(k, shared.load(0));
     }},
    {"NoBarrierBeforeOverwriting", "with no barrier since the read by", {1, 64},
     [](const Builder& k, bool faulty) {
       const Buffer shared = staged(k);
       k.barrier();
       finish(k, shared.load(0));
       faulty ? k.subgroup_barrier() : k.barrier();
       shared.store(0, -1, is_first(k));
     }},
    {"NoBarrierWithinASubgroup", "race: it reads element 31", {1, 32},
     [](const Builder& k, bool faulty) {
       const Buffer shared = staged(k);
       if (!faulty) k.subgroup_barrier();
       finish(k, mirrored(k, shared));
     }},
    {"WorkgroupsWriteOneElement", "race: it writes element 0 of buffer 1", {2, 1},
     [](const Builder& k, bool faulty) { output(k).store(faulty ? 0 : k.global_index(), k.global_index()); }},
    {"BarrierThatSomeLanesSkip", "only 8 of a subgroup's 32 lanes reach it", {1, 32},
     [](const Builder& k, bool faulty) { k.when(k.local_index() < (faulty ? 8 : 32), [&] { k.barrier(); }); }},
    {"BarrierThatASubgroupSkips", "divergent barrier: nothing will release", {1, 64},
     [](const Builder& k, bool faulty) { k.loop(faulty ? k.subgroup_index() + 1 : 2, [&](const Index&) { k.barrier(); }); }},
    {"ShuffleThatSomeLanesSkip", "only 16 of a subgroup's 32 lanes", {1, 64},
     [](const Builder& k, bool faulty) {
       k.when(k.local_index() < (faulty ? 48 : 32), [&] { finish(k, shuffle_xor(input(k).load(k.local_index()), 1)); });
     }},
    {"FlagWithoutRelease", "race: it reads element 0 of buffer 1", {.workgroups = 2, .cooperative = true},
     [](const Builder& k, bool faulty) { pass_message(k, faulty ? MemoryOrder::relaxed : MemoryOrder::release, 0); }},
    {"WaitForAWorkgroupThatIsNotResident", "deadlock", {2, 1},
     [](const Builder& k, bool faulty) { pass_message(k, MemoryOrder::release, faulty ? 0 : 1); }},
    {"CopyUsedBeforeItsWait", "no wait and barrier since the write by", {1, 64},
     [](const Builder& k, bool faulty) {
       const Buffer shared = k.shared(f32, 64);
       k.copy_async(shared, k.local_index(), input(k), k.local_index(), 1);
       k.copy_commit();
       k.copy_wait(faulty ? 1 : 0);
       k.barrier();
       finish(k, mirrored(k, shared));
     }},
    {"TensorCopyUsedBeforeItsWait", "no wait and barrier since the write by", {1, 64},
     [](const Builder& k, bool faulty) {
       const Buffer row = k.shared(f32, 64, 128);
       const Mbarrier landed = new_mbarrier(k, 1);
       fetch_row(k, row, landed);
       faulty ? k.barrier() : wait(landed, 0);
       finish(k, mirrored(k, row));
     }},
    {"MbarrierExpectsTooManyBytes", "deadlock: nothing will release", {1, 64},
     [](const Builder& k, bool faulty) {
       const Mbarrier landed = new_mbarrier(k, 1);
       fetch_row(k, k.shared(f32, 64, 128), landed, faulty ? 512 : 256);
       wait(landed, 0);
     }},
    {"TensorCopyOverARowInUse", "with no barrier since the read by", {1, 64},
     [](const Builder& k, bool faulty) {
       const Buffer row = staged(k);
       const Mbarrier landed = new_mbarrier(k, 1);
       finish(k, mirrored(k, row));
       if (!faulty) k.barrier();
       fetch_row(k, row, landed);
       wait(landed, 0);
     }},
    {"ExitDuringATensorStore", "early exit", {1, 64},
     [](const Builder& k, bool faulty) {
       const Buffer row = staged(k);
       async_fence(k);
       k.barrier();
       k.when(is_first(k), [&] {
         tensor_store(row, 0, rows_of(output(k)), {0, 0});
         tensor_store_commit(k);
         tensor_store_wait(k, faulty ? 1 : 0);
       });
     }},
    {"ExitWhileAnotherRankReads", "early exit", {2, 32, 2},
     [](const Builder& k, bool faulty) {
       const Buffer shared = staged(k);
       cluster_barrier(k);
       finish(k, cluster_load(shared, 3, 1 - cluster_rank(k)));
       if (!faulty) cluster_barrier(k);
     }},
    {"VisitToARankThatMayNotHaveStarted", "may not have started", {2, 32, 2},
     [](const Builder& k, bool faulty) {
       if (!faulty) cluster_barrier(k);
       cluster_store(k.shared(f32, 32), k.local_index(), 1 - cluster_rank(k), 1);
       cluster_barrier(k);
     }},
    {"ClaimOfRegistersThatNobodyReleases", "deadlock", {1, 384},
     [](const Builder& k, bool faulty) {
       k.when(k.local_index() < 128, [&] { release_registers(k, 40); }, [&] { claim_registers(k, faulty ? 240 : 232); });
     }},
    {"ProductWithoutAnAsyncFence", "missing async_fence", {1, 128},
     [](const Builder& k, bool faulty) { warpgroup_product(k, faulty ? Slip::no_async_fence : Slip::none); }},
    {"ProductWithoutAWarpgroupFence", "no warpgroup_fence", {1, 128},
     [](const Builder& k, bool faulty) { warpgroup_product(k, faulty ? Slip::no_warpgroup_fence : Slip::none); }},
    {"AccumulatorReadBeforeItsWait", "no warpgroup_wait", {1, 128},
     [](const Builder& k, bool faulty) { warpgroup_product(k, faulty ? Slip::early_read : Slip::none); }},
    {"OperandOverwrittenDuringAProduct", "(warpgroup_mma) in workgroup 0", {1, 128},
     [](const Builder& k, bool faulty) { warpgroup_product(k, faulty ? Slip::early_overwrite : Slip::none); }},
};
// clang-format on

TEST(CheckingDevice, ReportsEachPlantedFaultAndPassesItsRemedy) {
  const auto device = device::open("cpu,check");
  for (const PlantedFault& fault : planted_faults) {
    SCOPED_TRACE(fault.name);
    const auto run = [&](bool faulty) {
      std::vector<float> in(length, 1), out(length);
      std::vector<int32_t> cleared(4);
      launch(*device, fault.shape, {in, out, cleared}, [&](const Builder& k) { fault.body(k, faulty); });
    };
    EXPECT_ERROR(run(true), DeviceLost, fault.report);
    EXPECT_NO_THROW(run(false));
  }
}

TEST(CheckingDevice, FollowsUnwrittenGlobalMemoryThroughCopies) {
  const auto device = device::open("cpu,check");
  const auto stream = device->create_stream();
  const ir::Kernel kernel = ir::trace("mover", {1, 64}, i32, device->capabilities(),
                                      [](const Builder& k) { finish(k, input(k).load(k.local_index())); });
  const device::BufferView all{device->allocate(768, device::MemoryKind::device), 0, 768};
  const device::BufferView first = all.slice(0, 256), second = all.slice(256, 256), third = all.slice(512, 256);
  const auto program = device->load(kernel, {});
  const auto move = [&](int filled, const device::BufferView& to) {
    stream->submit(std::vector<device::Command>{device::Fill{first.slice(0, filled), 0}, device::Copy{first, second},
                                                device::Launch{program, 1, {second, to}}});
  };
  EXPECT_ERROR(move(252, third), DeviceLost, "kernel mover: %");
  EXPECT_ERROR(move(252, third), DeviceLost, "unwritten memory: it reads element 63 of buffer 0");
  EXPECT_ERROR(move(256, second), DeviceLost, "buffer 1 is written, and overlaps buffer 0");
  EXPECT_NO_THROW(move(256, third));
}

TEST(CheckingDevice, SettingsChooseTheCapabilities) {
  const auto offered = [](const std::string& settings) { return device::open("cpu,check" + settings)->capabilities(); };
  EXPECT_TRUE(offered("").warpgroup_mma);
  EXPECT_TRUE(offered(",level=ampere").async_copy);
  EXPECT_FALSE(offered(",level=ampere").tensor_copy);
  EXPECT_EQ(offered(",level=minimal").subgroup_width, 0);
  EXPECT_EQ(offered(",level=minimal,subgroup=8").subgroup_width, 8);
  EXPECT_FALSE(offered(",subgroup=64").known_fragment_layout);
  EXPECT_EQ(offered(",units=7").compute_units, 7);
  EXPECT_ERROR(offered(",subgroup=12"), InvalidArgument, "subgroup must be");
  EXPECT_ERROR(offered(",level=volta"), InvalidArgument, "level must be");
}

}  // namespace
}  // namespace treadle::testing
