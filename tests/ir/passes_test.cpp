#include "ir/passes/passes.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "ir/trace.h"

namespace treadle::ir {
namespace {

using namespace kernel;

const Capabilities capabilities;

Kernel traced(FunctionRef<void(const Builder&)> body) {
  return trace("test", {.workgroups = sym::symbol("groups"), .workgroup_size = 64}, DType::i32, capabilities, body);
}

int count(const Kernel& kernel, const Block& block, Op op) {
  int found = 0;
  walk(kernel, block, [&](Id id) { found += kernel[id].op == op ? 1 : 0; });
  return found;
}

int count(const Kernel& kernel, Op op) { return count(kernel, kernel.body, op); }

Kernel window_sum() {
  return traced([](const Builder& k) {
    const Index window = sym::symbol("window");
    const Buffer taps = k.local(DType::f32, window);
    const Variable sum = k.variable(0.0);
    k.unrolled(window, [&](const Index& i) {
      taps.store(i, k.global(0, DType::f32, 4096).load(k.global_index() * window + i));
    });
    k.unrolled(window, [&](const Index& i) { sum.set(sum.get() + taps.load(i)); });
    k.global(1, DType::f32, 4096).store(k.global_index(), sum.get());
  });
}

TEST(Passes, AnUnboundParameterStaysALoop) {
  const Kernel kernel = simplify(window_sum(), capabilities);
  EXPECT_EQ(count(kernel, Op::loop), 2);
  EXPECT_EQ(kernel.declared(Op::scalar).size(), 2);
}

TEST(Passes, BindingAParameterUnrollsPromotesAndVectorizes) {
  const Kernel kernel = lower(specialize(window_sum(), capabilities, {{"window", 8}}), capabilities);
  EXPECT_EQ(count(kernel, Op::loop), 0);
  EXPECT_EQ(count(kernel, Op::load), 2);
  EXPECT_EQ(count(kernel, Op::set), 0);
  EXPECT_TRUE(kernel.declared(Op::local).empty());
  EXPECT_EQ(kernel.declared(Op::scalar).size(), 1);
}

TEST(Passes, UnalignedNeighboursStayScalar) {
  EXPECT_EQ(count(lower(specialize(window_sum(), capabilities, {{"window", 5}}), capabilities), Op::load), 5);
}

TEST(Passes, AnUpdateInPlaceMergesUnlessItReadsWhatItWrote) {
  const auto update = [](int shift) {
    return lower(traced([&](const Builder& k) {
                   const Buffer data = k.global(0, DType::f32, 4096);
                   const Index first = k.global_index() * 8;
                   for (int i = 0; i < 4; ++i) data.store(first + i + shift, data.load(first + i) * 2);
                 }),
                 capabilities);
  };
  EXPECT_EQ(count(update(0), Op::load), 1);
  EXPECT_EQ(count(update(0), Op::store), 1);
  EXPECT_EQ(count(update(1), Op::load), 4);
  EXPECT_EQ(count(update(1), Op::store), 4);
}

TEST(Passes, LoadsDoNotMergeAcrossAStoreToTheSameMemory) {
  const Kernel kernel = traced([](const Builder& k) {
    const Buffer data = k.global(0, DType::f32, 4096);
    const Index first = k.global_index() * 2;
    data.store(sym::symbol("anywhere"), data.load(first));
    k.global(1, DType::f32, 4096).store(first, data.load(first + 1));
  });
  EXPECT_EQ(count(lower(kernel, capabilities), Op::load), 2);
}

TEST(Passes, InvariantIndicesLeaveLoops) {
  const Kernel kernel = lower(
      traced([](const Builder& k) {
        k.loop(100, [&](const Index& i) { k.global(0, DType::f32, 4096).store(k.local_index() / 7 * 100 + i, 1); });
      }),
      capabilities);
  const Block& body = kernel[kernel.body.back()].blocks.at(0);
  EXPECT_EQ(body.size(), 2) << to_string(kernel);
  EXPECT_EQ(count(kernel, Op::divide), 0);
}

TEST(Verifier, RefusesAValueOutsideItsBlock) {
  const auto escape = [](const Builder& k) {
    const Buffer data = k.global(0, DType::f32, 64);
    Value inner;
    k.when(k.local_index() < 5, [&] { inner = data.load(0); });
    data.store(1, inner);
  };
  EXPECT_THROW(traced(escape), InvalidArgument);
}

TEST(Verifier, RefusesWrongTypes) {
  EXPECT_THROW(traced([](const Builder& k) { sqrt(k.scalar("n", DType::i32)); }), InvalidArgument);
  EXPECT_THROW(traced([](const Builder& k) { k.scalar("n", DType::i32) + k.scalar("x", DType::f32); }),
               InvalidArgument);
}

}  // namespace
}  // namespace treadle::ir
