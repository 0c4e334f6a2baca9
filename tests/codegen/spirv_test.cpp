// The validation layer checks the modules of the devices at hand. This checks those of devices that are not.
#include "codegen/spirv/spirv.h"

#include <functional>

#include <gtest/gtest.h>

#include "base/file.h"
#include "base/format.h"
#include "ir/assembler.h"
#include "ir/trace.h"
#include "support/errors.h"
#include "support/programs.h"
#include "support/temporary_folder.h"

namespace treadle::testing {
namespace {

using enum DType;
using namespace kernel;

const MatrixShape shapes[] = {{16, 8, 16, f16}, {16, 16, 16, bf16}};

ir::Capabilities roomy(bool known_fragment_layout = true) {
  return {.max_shared_bytes = 49152,
          .max_buffers = 31,
          .subgroup_width = 32,
          .float64 = true,
          .float_atomics = true,
          .matrix_shapes = {std::begin(shapes), std::end(shapes)},
          .known_fragment_layout = known_fragment_layout};
}

spirv::Shader compile(const ir::Capabilities& capabilities, const spirv::Target& target,
                      const std::function<void(const Builder&)>& body) {
  return spirv::compile(ir::trace("test", {sym::symbol("groups"), 64}, i32, capabilities, body), capabilities, target);
}

class Spirv : public ::testing::Test {
 protected:
  void SetUp() override {
    if (validator_.empty()) GTEST_SKIP() << "spirv-val is not installed";
  }

  ::testing::AssertionResult is_valid(const spirv::Shader& shader) const {
    const std::string path =
        folder_.write("test.spv", {reinterpret_cast<const char*>(shader.words.data()), 4 * shader.words.size()});
    if (run_program({validator_, "--target-env", "vulkan1.3", path}, path + ".log"))
      return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << map_file(path + ".log").view;
  }

 private:
  std::string validator_ = find_program("spirv-val");
  TemporaryFolder folder_;
};

void move_every_type(const Builder& k) {
  const Index i = k.local_index();
  int slot = 0;
  for (const DType dtype : {boolean, i8, u16, f16, bf16, f32, i64}) {
    const Buffer global = k.global(slot++, dtype, 4096);
    const Buffer shared = k.shared(dtype, 512);
    shared.store(i * 8, global.load_vector(i * 8, 8, k.global_index() < 100));
    k.barrier();
    const Value real = cast(shared.load(i), f32);
    global.store(i, sqrt(real) / exp(shuffle_xor(real, 1)), i < 50, MemoryOrder::release);
  }
  k.global(5, f32, 4096).atomic(Atomic::add, i, 1.0);
}

void multiply_by_elements(const Builder& k) {
  for (const MatrixShape& shape : shapes) {
    const Buffer shared = k.shared(shape.input, 256);
    const Value a = load_fragment(shape, FragmentRole::a, shared, 0, 16, false);
    ir::Instruction b{ir::Op::vector, ir::Type::fragment(shape, FragmentRole::b, 32)};
    for (int i = 0; i < b.type.lanes; ++i) b.operands.push_back(a[i].id());
    const Value sum = mma(a, {k.assembler(), k.assembler().add(b)}, fill_accumulator(k, shape, 0));
    k.global(0, f32, 64).store(k.local_index(), sum[1]);
  }
}

TEST_F(Spirv, EveryMixOfFeaturesIsValid) {
  for (int mix = 0; mix < 16; ++mix) {
    const spirv::Target target{.small_types = (mix & 1) != 0,
                               .int64 = (mix & 2) != 0,
                               .shared_views = (mix & 4) != 0,
                               .long_grids = (mix & 8) != 0,
                               .keeps_special_values = 16 + 32,
                               .keeps_subnormals = 16 + 32,
                               .rounds_to_even = 16 + 32};
    EXPECT_TRUE(is_valid(compile(roomy(), target, move_every_type))) << mix;
  }
}

TEST_F(Spirv, FragmentElementsAreValid) {
  for (const bool shared_views : {false, true})
    EXPECT_TRUE(is_valid(compile(roomy(), {true, true, shared_views}, multiply_by_elements)));
}

TEST(SpirvErrors, AHiddenFragmentLayoutIsNamed) {
  EXPECT_ERROR(compile(roomy(false), {true, true}, multiply_by_elements), Unsupported, "go through shared memory");
}

}  // namespace
}  // namespace treadle::testing
