// The C++ spelling of the arrays, and what only C++ can do with them. tests/python/arrays compares them with NumPy.
#include "treadle/array.h"

#include "support/devices.h"
#include "support/errors.h"
#include "treadle/blas.h"
#include "treadle/kernel.h"
#include "treadle/memory.h"
#include "treadle/stream.h"

namespace treadle::testing {
namespace {

using FloatList = std::vector<float>;

TREADLE_DEVICE_SUITE(Arrays, DeviceTest);

TEST_P(Arrays, ComputeAndAssignThroughViews) {
  const Tensor x = reshape(arange(0, 6, 1, {DType::f32, device_name()}), {2, 3});
  const Tensor centred = x - mean(x, 1, true);
  index(x, {Ellipsis(), Slice{.start = 1}}) *= 10;
  assign(x, {x > 45}, -1);
  EXPECT_EQ(x.to_vector<float>(), (FloatList{0, 10, 20, 3, 40, -1}));
  EXPECT_EQ(centred.to_vector<float>(), (FloatList{-1, 0, 1, -1, 0, 1}));
  EXPECT_ERROR(x + matrix_transpose(x), InvalidArgument, "add: the shapes [2, 3] and [3, 2] do not broadcast");
}

TEST_P(Arrays, SolveComplexTriangularSystems) {
  using Number = std::complex<float>;
  const Tensor a = Tensor(std::vector<Number>{{0, 2}, {9, 9}, {1, 1}, {4, 0}}, {2, 2}).to(device_name());
  const Tensor x = Tensor(std::vector<Number>{{0, 2}, {1, 5}}, {2}).to(device_name());
  blas::trsv(blas::Triangle::lower, blas::Op::none, blas::Diagonal::stored, a, x);
  EXPECT_EQ(x.to_vector<Number>(), (std::vector<Number>{{1, 0}, {0, 1}}));
}

TEST_P(Arrays, KeepTheirValuesWhenKernelsAndCopiesWriteTheirInputs) {
  const Device device(device_name());
  const Kernel mark(device, "mark", {.workgroup_size = 1},
                    [](const kernel::Builder& k) { k.global(0, DType::f32, 3).store(1, 7); });
  const Tensor x = ones({3}, {DType::f32, device});
  const Tensor before_kernel = x * 2;
  mark.launch({x});
  const Tensor before_copy = copy(x);
  copy(Tensor(FloatList{4, 5, 6}, {3}), x);
  EXPECT_EQ(concat({before_kernel, before_copy, x}).to_vector<float>(), (FloatList{2, 2, 2, 1, 7, 1, 4, 5, 6}));
}

TEST_P(Arrays, CompileOnceAndReplay) {
  const Tensor total = zeros({2}, {DType::f32, device_name()});
  int traces = 0;
  const CompiledFunction accumulate = compile([&](const std::vector<Tensor>& arguments) {
    ++traces;
    total += arguments[0];
    return std::vector{sum(total)};
  });
  for (const float expected : {3, 6, 9})
    EXPECT_EQ(accumulate({asarray(Tensor(FloatList{1, 2}, {2}), {.device = total.device()})})[0].to_vector<float>()[0],
              expected);
  EXPECT_EQ(traces, 1);
}

using BlasOnCallersMemory = DeviceTest;
INSTANTIATE_TEST_SUITE_P(On, BlasOnCallersMemory, ::testing::Values("cuda"), device_label);

TEST_P(BlasOnCallersMemory, IsQueuedOnTheCallersStreamAtTheCall) {
  const Device owner = new_stream(device_name());
  const Device stream = on_cuda_stream(owner, cuda_stream(owner));
  // One element of padding, a 2 x 2 matrix with columns 3 apart, and then another.
  const Tensor memory = Tensor(FloatList{9, 1, 2, 9, 3, 4, 9, 1, 1, 9, 1, 1}, {12}).to(owner);
  auto* const first = static_cast<float*>(const_cast<void*>(memory.data()));
  const Tensor a = blas::matrix(first + 1, DType::f32, stream, {2, 2, 3});
  const Tensor c = blas::matrix(first + 7, DType::f32, stream, {2, 2, 3});
  blas::gemm(blas::Op::none, blas::Op::transpose, 2, a, a, -1, c);
  blas::axpy(1, blas::vector(first + 1, DType::f32, stream, 2, -3), blas::vector(first, DType::f32, stream, 2, 3));
  EXPECT_EQ(memory.to_vector<float>(), (FloatList{12, 1, 2, 10, 3, 4, 9, 19, 27, 9, 27, 39}));
}

}  // namespace
}  // namespace treadle::testing
