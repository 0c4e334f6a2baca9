// The quality of generated PTX. The conformance suite checks what it computes.
#include <gtest/gtest-spi.h>

#include "base/format.h"
#include "codegen/ptx/entries.h"
#include "support/errors.h"
#include "support/ptxas.h"

namespace treadle::testing {
namespace {

using enum DType;
using namespace experimental;
using kernel::FragmentRole;

int occurrences(const Assembly& assembly, std::string_view text) {
  int count = 0;
  for (size_t at = assembly.ptx.find(text); at != std::string::npos; at = assembly.ptx.find(text, at + 1)) ++count;
  return count;
}

/// Each invocation takes 8 floats to 8 halves.
void scale_and_narrow(const Builder& k) {
  const Index groups = sym::symbol("groups"), i = k.global_index();
  for (int j = 0; j < 8; ++j) {
    const Value x = k.global(0, f32, groups * 8).load(i * 8 + j, i < groups);
    k.global(1, bf16, groups * 8).store(i * 8 + j, max(x * 3.0 + 1.0, 0.0), i < groups);
  }
}

TEST(Ptx, MovesVectorsWithConstantOffsets) {
  const Assembly assembly = assemble({64, 128}, 80, scale_and_narrow);
  EXPECT_EQ(occurrences(assembly, "ld.global.nc.v4.b32"), 2);
  EXPECT_EQ(occurrences(assembly, "+16]"), 1);
  EXPECT_EQ(occurrences(assembly, "st.global.v4.b32"), 1);
  EXPECT_EQ(occurrences(assembly, "mad.wide.s32"), 2);
  EXPECT_EQ(occurrences(assembly, "cvt.rn.bf16x2.f32"), 4);
  EXPECT_EQ(occurrences(assembly, "max.NaN.f32"), 8);
  EXPECT_EQ(occurrences(assembly, "mul.rn.f32"), 8);
  EXPECT_EQ(occurrences(assembly, "bra"), 0);
}

TEST(Ptx, AsksForTheOldestVersionThatServes) {
  for (const auto& [sm, header] : {std::pair(75, ".version 6.3\n.target sm_75\n"),
                                   {89, ".version 7.0\n.target sm_80\n"},
                                   {90, ".version 7.8\n.target sm_90\n"},
                                   {120, ".version 7.8\n.target sm_90\n"}}) {
    const Assembly assembly = assemble({64, 128}, sm, scale_and_narrow, i64);
    EXPECT_TRUE(assembly.ptx.starts_with(header)) << sm;
    EXPECT_EQ(assembly.ptx.find("griddepcontrol.wait") < assembly.ptx.find("ld.global"), sm >= 90) << sm;
  }
}

TEST(Ptx, KeepsNamesOutOfTheText) {
  const Assembly assembly =
      assemble({}, 80, [](const Builder& k) { k.global(0, f32, 1).store(0, k.scalar("na\xC3\xAFve; trap", f32)); });
  EXPECT_EQ(occurrences(assembly, "trap"), 0);
  EXPECT_EQ(ir::entry_name("a b}\xC3\xA9"), "treadle_a_b___");
}

TEST(Ptx, RefusesWhatTheTargetLacks) {
  const auto hoard = [](const Builder& k) {
    const Buffer staged = k.shared(f32, 20000);
    staged.store(0, 1);
    k.global(0, f32, 1).store(0, staged.load(0));
  };
  EXPECT_ERROR(assemble({}, 75, hoard), Unsupported, "80000 bytes of shared memory, but sm_75 has 65536");
  EXPECT_ERROR(assemble({2, 32, 2}, 80, scale_and_narrow), Unsupported, "clusters of 2");
  EXPECT_ERROR(ptx::capabilities_of(70), Unsupported, "sm_75");
}

TEST(Ptx, LoadsFragmentsWhole) {
  for (const int sm : {75, 80}) {
    const Assembly assembly = assemble({1, 32}, sm, [](const Builder& k) {
      const kernel::MatrixShape shape{16, 16, 16};
      const Buffer in = k.shared(f16, 512), out = k.shared(f32, 256);
      store_accumulator(out, 0, 16,
                        mma(load_fragment(shape, FragmentRole::a, in, 0, 16, false),
                            load_fragment(shape, FragmentRole::b, in, 256, 16, false), fill_accumulator(k, shape, 0)));
    });
    EXPECT_EQ(occurrences(assembly, "ldmatrix.sync.aligned.m8n8.x4.shared"), 1);
    EXPECT_EQ(occurrences(assembly, "ldmatrix.sync.aligned.m8n8.x4.trans"), 1);
    EXPECT_EQ(occurrences(assembly, "mma.sync"), sm == 75 ? 4 : 2);
  }
}

/// One warpgroup feeds two others through a ring of four stages.
void pipelined_product(const Builder& k) {
  constexpr int stages = 4, a_size = 128 * 64, b_size = 256 * 64;
  const Index steps = sym::symbol("steps", 1), team = k.local_index() / 128;
  const TensorMap a =
      tensor_map(k.global(0, bf16, steps * a_size), {0, {steps * 64, 128}, {1, steps * 64}, {64, 128}, 128});
  const TensorMap b =
      tensor_map(k.global(1, bf16, steps * b_size), {0, {steps * 64, 256}, {1, steps * 64}, {64, 256}, 128});
  const Buffer ring = k.shared(bf16, stages * (a_size + b_size), 1024), barriers = k.shared(u64, 2 * stages);
  k.when(equal(k.local_index(), 0), [&] {
    for (int i = 0; i < 2 * stages; ++i) initialize({barriers, i}, i < stages ? 1 : 2);
    async_fence(k);
  });
  k.barrier();
  const auto produce = [&](const Index& step) {
    const Index stage = step % stages;
    wait({barriers, stages + stage}, (step / stages + 1) % 2);
    arrive_expecting({barriers, stage}, 2 * (a_size + b_size));
    tensor_load(ring, stage * (a_size + b_size), a, {step * 64, 0}, {barriers, stage});
    tensor_load(ring, stage * (a_size + b_size) + a_size, b, {step * 64, 0}, {barriers, stage});
  };
  const Variable sums = warpgroup_accumulator(k, 256);
  const auto consume = [&](const Index& step) {
    const Index start = step % stages * (a_size + b_size);
    wait({barriers, step % stages}, step / stages % 2);
    warpgroup_fence(k);
    for (int i = 0; i < 64; i += 16)
      warpgroup_mma(sums, {ring, start + team * (a_size / 2) + i}, {ring, start + a_size + i}, step + i > 0);
    warpgroup_commit(k);
    warpgroup_wait(k, 1);
    k.when(step > 0 && equal(k.local_index() % 128, 0), [&] { arrive({barriers, stages + (step + 3) % stages}); });
  };
  const auto finish = [&] {
    claim_registers(k, 232);
    k.loop(steps, consume);
    warpgroup_wait(k, 0, {sums});
    for (int i = 0; i < 128; ++i) k.global(2, bf16, 256 * 128).store(k.local_index() * 128 + i, sums.get()[i]);
  };
  k.when(team < 2, finish, [&] {
    release_registers(k, 40);
    k.when(equal(k.local_index(), 256), [&] { k.loop(steps, produce); });
  });
}

TEST(Ptx, WarpgroupProductsAccumulateInPlace) {
  const Assembly assembly = assemble({1, 384}, 90, pipelined_product);
  EXPECT_TRUE(assembly.ptx.starts_with(".version 8.0\n.target sm_90a\n"));
  EXPECT_EQ(occurrences(assembly, "wgmma.mma_async.sync.aligned.m64n256k16.f32.bf16.bf16"), 4);
  EXPECT_EQ(occurrences(assembly, ".extern .shared .align 1024"), 1);
  if (!has_ptxas()) GTEST_SKIP() << "there is no ptxas";
  EXPECT_EQ(assembly.registers, 168);
}

TEST(Ptx, SpillsFailATest) {
  if (!has_ptxas()) GTEST_SKIP() << "there is no ptxas";
  const auto hold_too_much = [](const Builder& k) {
    const Buffer data = k.global(0, f32, 100 * 1024);
    std::vector<Value> held;
    for (int i = 0; i < 100; ++i) held.push_back(data.load(i * 1024 + k.local_index()));
    k.barrier();
    for (int i = 0; i < 100; ++i) data.store(i * 1024 + 1023 - k.local_index(), held[i]);
  };
  EXPECT_NONFATAL_FAILURE(assemble({1, 1024}, 80, hold_too_much), "bytes spill stores");
}

TEST(Ptx, ReadsTheHeadsOfEntries) {
  const std::vector<ptx::Entry> entries = ptx::read_entries(R"ptx(
    .file 1 ".entry in_a_string()"  // .entry in_a_comment()
    .func helper(.param .b32 x) { ret; }
    .visible .entry bare { ret; }
    .entry all(.param .u64 .ptr.global.align 8 in, .param .s16 n, /* .param .u8 no, */ .param .f32 $a,
               .param .b64 bits, .param .align 64 .b8 map[128]) .maxntid 32 { ret; })ptx");
  ASSERT_EQ(entries.size(), 2);
  EXPECT_EQ(entries[0].name, "bare");
  EXPECT_TRUE(entries[0].parameters.empty());
  using enum ptx::Parameter::Kind;
  std::vector<std::tuple<std::string, ptx::Parameter::Kind, int64_t>> found;
  for (const auto& [name, kind, bytes] : entries[1].parameters) found.emplace_back(name, kind, bytes);
  EXPECT_EQ(
      found,
      (decltype(found){
          {"in", pointer, 8}, {"n", integer, 2}, {"$a", real, 4}, {"bits", untyped, 8}, {"map", structure, 128}}));
  EXPECT_ERROR(ptx::read_entries(".entry cut(.param .u32 n"), InvalidArgument, "entry cut: the text ends");
  EXPECT_ERROR(ptx::read_entries(".entry odd(.param .texref t)"), InvalidArgument, ".param .texref t");
}

}  // namespace
}  // namespace treadle::testing
