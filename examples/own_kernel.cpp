// Writes a kernel in C++, and runs it on any device: own_kernel [DEVICE]
#include <cstdio>

#include <treadle/error.h>
#include <treadle/kernel.h>

namespace {

using treadle::DType;
using namespace treadle::kernel;

constexpr int workgroup_size = 64;

/// The length of each row of a matrix, with a workgroup to a row.
treadle::Kernel make_row_lengths(const treadle::Device& device) {
  const Index rows = treadle::sym::symbol("rows");
  const Index columns = treadle::sym::symbol("columns");
  const auto body = [&](const Builder& k) {
    const Buffer matrix = k.global(0, DType::f32, rows * columns);
    const Buffer lengths = k.global(1, DType::f32, rows);
    const Buffer sums = k.shared(DType::f32, workgroup_size);
    const Index row = k.workgroup_index();
    const Index me = k.local_index();

    const Variable sum = k.variable(0.0);
    k.loop(ceil_div(columns, workgroup_size), [&](const Index& step) {
      const Index column = step * workgroup_size + me;
      const Value x = matrix.load(row * columns + column, column < columns);
      sum.set(fma(x, x, sum.get()));
    });
    sums.store(me, sum.get());
    for (int half = workgroup_size / 2; half > 0; half /= 2) {
      k.barrier();
      k.when(me < half, [&] { sums.store(me, sums.load(me) + sums.load(me + half)); });
    }
    k.when(equal(me, 0), [&] { lengths.store(row, sqrt(sums.load(0))); });
  };
  return {device, "row_lengths", {.workgroups = rows, .workgroup_size = workgroup_size}, body};
}

}  // namespace

int main(int argc, char** argv) try {
  const treadle::Device device(argc > 1 ? argv[1] : "");
  const treadle::Tensor matrix(std::vector<float>{3, 4, 0, 2, 3, 6, 1, 4, 8}, {3, 3});
  const auto lengths = treadle::Tensor::empty(DType::f32, {3}, device);

  make_row_lengths(device).launch({matrix.to(device), lengths}, {{"columns", 3}});

  const std::vector<float> answers = lengths.to_vector<float>();
  std::printf("%g %g %g on %s\n", answers[0], answers[1], answers[2], device.info().name.c_str());
} catch (const treadle::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
