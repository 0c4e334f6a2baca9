#include "codegen/wgsl/wgsl.h"

#include "ir/legalize/fold_grid.h"
#include "ir/trace.h"
#include "support/errors.h"

namespace treadle::codegen::wgsl {
namespace {

using kernel::Buffer;
using kernel::Builder;
using kernel::Index;

std::string shader(FunctionRef<void(const Builder&)> body, const Target& target = {}, const Index& workgroups = 1) {
  const ir::Capabilities capabilities{.subgroup_width = 32};
  return generate(ir::trace("test", {workgroups, 64}, DType::i32, capabilities, body), capabilities, target);
}

#define EXPECT_HAS(text, part) EXPECT_NE((text).find(part), std::string::npos) << (text)
#define EXPECT_LACKS(text, part) EXPECT_EQ((text).find(part), std::string::npos) << (text)

std::string copy_shader(DType dtype, int lanes, const Target& target = {}) {
  const auto body = [&](const Builder& k) {
    const Buffer from = k.global(0, dtype, 1024);
    k.global(1, dtype, 1024).store(k.local_index() * lanes, from.load_vector(k.local_index() * lanes, lanes));
  };
  return shader(body, target);
}

TEST(Wgsl, ArraysHoldVectorsWhereEveryStoreAllows) {
  EXPECT_HAS(copy_shader(DType::f32, 4), "var<storage, read> buffer0: array<vec4<f32>>");
  const std::string mixed = shader([](const Builder& k) {
    const Buffer from = k.global(0, DType::f32, 256);
    const Buffer to = k.global(1, DType::f32, 512);
    to.store(k.local_index() * 4, from.load_vector(k.local_index() * 4, 4));
    to.store(256 + k.local_index(), from.load(k.local_index()));
  });
  EXPECT_HAS(mixed, "buffer0: array<vec4<f32>>");
  EXPECT_HAS(mixed, "buffer1: array<f32>");
}

TEST(Wgsl, NarrowStoresNeedAtomicsOnlyForPartsOfWords) {
  EXPECT_HAS(copy_shader(DType::u8, 2), "atomicOr");
  EXPECT_LACKS(copy_shader(DType::u8, 4), "atomic");
  EXPECT_HAS(copy_shader(DType::f16, 8), "buffer1: array<vec4<u32>>");
  const std::string native = copy_shader(DType::f16, 1, {.native = {.float16 = true}});
  EXPECT_HAS(native, "enable f16;");
  EXPECT_HAS(native, "buffer1: array<f16>");
}

TEST(Wgsl, OnlyBrowsersEnableSubgroups) {
  const auto body = [](const Builder& k) {
    const Buffer data = k.global(0, DType::f32, 64);
    data.store(k.local_index(), shuffle_xor(data.load(k.local_index()), 1));
  };
  EXPECT_HAS(shader(body), "enable subgroups;");
  EXPECT_LACKS(shader(body, {.dialect = Dialect::wgpu}), "enable");
}

TEST(Wgsl, UnboundSymbolsAreUniformsAndTheirNamesStayOut) {
  const Index length = sym::symbol("n; } // hostile");
  const auto body = [&](const Builder& k) {
    k.global(0, DType::f32, length).store(k.global_index(), 1, k.global_index() < length);
  };
  const std::string source = shader(body, {}, ceil_div(length, 64));
  EXPECT_HAS(source, "var<uniform> arguments");
  EXPECT_HAS(source, "group_id.y");
  EXPECT_LACKS(source, "hostile");
}

TEST(Wgsl, BarriersGetAgreementOnlyWhereUniformityIsUnproven) {
  const auto body = [](const Builder& k) { k.when(k.global(0, DType::i32, 1).load(0) > 0, [&] { k.barrier(); }); };
  EXPECT_LACKS(shader(body), "workgroupUniformLoad");
  EXPECT_HAS(shader(body, {.bind_all_writable = true}), "workgroupUniformLoad");
  const auto skipped = [](const Builder& k) { k.when(k.local_index() < 32, [&] { k.subgroup_barrier(); }); };
  EXPECT_ERROR(shader(skipped), Unsupported, "some subgroups may skip");
}

TEST(Wgsl, GridsFoldWithFewIdleWorkgroups) {
  for (const int64_t workgroups : {1, 65535, 65536, 1000003, 200000000}) {
    const ir::Grid grid = ir::folded_grid(workgroups);
    EXPECT_LE(std::max(grid.columns, grid.rows), ir::max_grid_axis);
    EXPECT_GE(int64_t{grid.columns} * grid.rows, workgroups);
    EXPECT_LE(int64_t{grid.columns} * grid.rows, workgroups + workgroups / 16);
  }
}

}  // namespace
}  // namespace treadle::codegen::wgsl
