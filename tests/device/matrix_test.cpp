#include "device/conformance.h"
#include "ir/assembler.h"
#include "treadle/kernel/hopper.h"

namespace treadle::testing {
namespace {

using enum DType;
using namespace experimental;
using kernel::FragmentRole;
using kernel::MatrixShape;

/// Row-major A (m x k) and B (k x n) of small integers, so that every type multiplies them exactly.
struct Product {
  int m, n, k;
  std::vector<int32_t> a = tabulate(m * k, [](int i) { return small_integer(i); });
  std::vector<int32_t> b = tabulate(k * n, [](int i) { return small_integer(i + 1000000); });
  std::vector<int32_t> c = poisoned(m * n);

  std::vector<int32_t> expected(int addend) const {
    return tabulate(m * n, [&](int at) {
      int sum = addend;
      for (int i = 0; i < k; ++i) sum += a[at / n * k + i] * b[i * n + at % n];
      return sum;
    });
  }
};

using Placement = FunctionRef<Index(const Index& row, const Index& column)>;

void for_each_element(const Builder& k, int rows, int columns, FunctionRef<void(const Index&, const Index&)> body) {
  k.loop(ceil_div(rows * columns, k.workgroup_size()), [&](const Index& step) {
    const Index at = step * k.workgroup_size() + k.local_index();
    k.when(at < rows * columns, [&] { body(at / columns, at % columns); });
  });
}

void stage(const Builder& k, int slot, int rows, int columns, const Buffer& shared, Placement place) {
  for_each_element(k, rows, columns, [&](const Index& row, const Index& column) {
    shared.store(place(row, column), k.global(slot, i32, rows * columns).load(row * columns + column));
  });
}

ir::FragmentPosition position_of(const Builder& k, const Value& fragment, int element) {
  return fragment_position(k.assembler()[fragment.id()].type, k.lane_index(), element);
}

/// Writes each subgroup's accumulator below the last one's, going by the known layout.
void store_by_layout(const Builder& k, const Product& product, const Value& fragment, int rows) {
  for (int element = 0; element < fragment.lanes(); ++element) {
    const auto [row, column] = position_of(k, fragment, element);
    k.global(2, i32, product.c.size()).store((k.subgroup_index() * rows + row) * product.n + column, fragment[element]);
  }
}

Value fragment_from_global(const Builder& k, const MatrixShape& shape, FragmentRole role,
                           FunctionRef<Value(const ir::FragmentPosition&)> element) {
  ir::Instruction fragment{ir::Op::vector, ir::Type::fragment(shape, role, k.subgroup_width())};
  for (int i = 0; i < fragment.type.lanes; ++i)
    fragment.operands.push_back(
        k.value(fragment.type.dtype, element(fragment_position(fragment.type, k.lane_index(), i))).id());
  return {k.assembler(), k.assembler().add(std::move(fragment))};
}

std::string label(const MatrixShape& shape) {
  return formatted("{}x{}x{} of {}", shape.m, shape.n, shape.k, shape.input);
}

TREADLE_DEVICE_SUITE(DeviceFragments, DeviceTest);

TEST_P(DeviceFragments, ProductsInEveryMajor) {
  if (capabilities().matrix_shapes.empty()) GTEST_SKIP() << "no matrix products";
  constexpr int stride = 80;
  for (const MatrixShape& shape : capabilities().matrix_shapes) {
    for (const int majors : {0, 1, 2, 3}) {
      const bool a_by_columns = (majors & 1) != 0, b_by_columns = (majors & 2) != 0;
      const auto at = [](bool by_columns, const Index& row, const Index& column) {
        return 16 + (by_columns ? column * stride + row : row * stride + column);
      };
      Product p{2 * shape.m, shape.n, 2 * shape.k};
      launch(*device(), {1, 2 * capabilities().subgroup_width}, {p.a, p.b, p.c}, [&](const Builder& k) {
        const Buffer a = k.shared(shape.input, 16 + std::max(p.m, p.k) * stride);
        const Buffer b = k.shared(shape.input, 16 + std::max(p.n, p.k) * stride);
        const Buffer c = k.shared(shape.accumulator, 16 + p.m * stride);
        stage(k, 0, p.m, p.k, a, [&](const Index& row, const Index& column) { return at(a_by_columns, row, column); });
        stage(k, 1, p.k, p.n, b, [&](const Index& row, const Index& column) { return at(b_by_columns, row, column); });
        k.barrier();
        const Index top = k.subgroup_index() * shape.m;
        const Variable sum = k.variable(fill_accumulator(k, shape, 3));
        k.loop(2, [&](const Index& step) {
          const Index depth = step * shape.k;
          sum.set(mma(load_fragment(shape, FragmentRole::a, a, at(a_by_columns, top, depth), stride, a_by_columns),
                      load_fragment(shape, FragmentRole::b, b, at(b_by_columns, depth, 0), stride, b_by_columns),
                      sum.get()));
        });
        store_accumulator(c, at(false, top, 0), stride, sum.get());
        k.barrier();
        for_each_element(k, p.m, p.n, [&](const Index& row, const Index& column) {
          k.global(2, i32, p.c.size()).store(row * p.n + column, c.load(at(false, row, column)));
        });
      });
      EXPECT_TRUE(same(p.c, p.expected(3))) << label(shape) << ", majors " << majors;
    }
  }
}

TEST_P(DeviceFragments, ElementsLieWhereTheLayoutSays) {
  if (!capabilities().known_fragment_layout) GTEST_SKIP() << "the layout is unknown";
  for (const MatrixShape& shape : capabilities().matrix_shapes) {
    Product p{shape.m, shape.n, shape.k};
    launch(*device(), {1, capabilities().subgroup_width}, {p.a, p.b, p.c}, [&](const Builder& k) {
      const Value a = fragment_from_global(k, shape, FragmentRole::a, [&](const ir::FragmentPosition& at) {
        return k.global(0, i32, p.a.size()).load(at.row * p.k + at.column);
      });
      const Value b = fragment_from_global(k, shape, FragmentRole::b, [&](const ir::FragmentPosition& at) {
        return k.global(1, i32, p.b.size()).load(at.row * p.n + at.column);
      });
      const Value c = fragment_from_global(k, shape, FragmentRole::accumulator,
                                           [&](const ir::FragmentPosition& at) { return at.row * p.n + at.column; });
      store_by_layout(k, p, mma(a, b, c), shape.m);
    });
    const std::vector<int32_t> product = p.expected(0);
    EXPECT_TRUE(same(p.c, tabulate(p.m * p.n, [&](int i) { return product[i] + i; }))) << label(shape);
  }
}

enum class Source : uint8_t { along_k, transposed, registers };

/// An operand of warpgroup products: `extent` rows of A or columns of B, by 128 bytes of k.
struct Panels {
  Buffer memory;
  bool transposed;
  int depth = 128 / byte_width(memory.dtype());

  Index unswizzled(const Index& outer, const Index& k) const {
    return transposed ? (outer / 64 * depth + k) * 64 + outer % 64 : outer * depth + k;
  }
  Index swizzled(const Index& outer, const Index& k) const {
    const Index at = unswizzled(outer, k);
    return at ^ at / depth % 8 * (depth / 8);
  }
  SharedMatrix from(const Index& outer, const Index& k) const {
    return {memory, unswizzled(outer, k), transposed, transposed ? 64 * depth : 0};
  }
};

/// Two warpgroups each make 64 rows, in two groups of two products.
void check_warpgroups(device::Device& device, DType dtype, int n, Source a_source, Source b_source) {
  Product p{128, n, 128 / byte_width(dtype)};
  const MatrixShape shape{16, 16, p.k / 4, dtype};
  launch(device, {1, 256}, {p.a, p.b, p.c}, [&](const Builder& k) {
    const Panels a{k.shared(dtype, p.m * p.k, 1024), a_source == Source::transposed};
    const Panels b{k.shared(dtype, round_up(n, 64) * p.k, 1024), b_source == Source::transposed};
    stage(k, 0, p.m, p.k, a.memory, [&](const Index& row, const Index& column) { return a.swizzled(row, column); });
    stage(k, 1, p.k, p.n, b.memory, [&](const Index& row, const Index& column) { return b.swizzled(column, row); });
    async_fence(k);
    k.barrier();
    std::vector<Value> fragments;
    for (int step = 0; step < 4 && a_source == Source::registers; ++step) {
      fragments.push_back(fragment_from_global(k, shape, FragmentRole::a, [&](const ir::FragmentPosition& at) {
        return k.global(0, i32, p.a.size()).load((k.subgroup_index() * 16 + at.row) * p.k + step * shape.k + at.column);
      }));
    }
    const Variable sum = warpgroup_accumulator(k, n);
    warpgroup_fence(k);
    for (int step = 0; step < 4; ++step) {
      if (a_source == Source::registers) {
        warpgroup_mma(sum, fragments[step], b.from(0, step * shape.k), step > 0);
      } else {
        warpgroup_mma(sum, a.from(k.local_index() / 128 * 64, step * shape.k), b.from(0, step * shape.k), step > 0);
      }
      if (step % 2 == 1) warpgroup_commit(k);
    }
    warpgroup_wait(k, 1);
    warpgroup_wait(k, 0, {sum});
    store_by_layout(k, p, sum.get(), 16);
  });
  EXPECT_TRUE(same(p.c, p.expected(0))) << formatted("{}, n = {}", dtype, n);
}

class WarpgroupTest : public DeviceTest {
  void SetUp() override {
    DeviceTest::SetUp();
    if (device() && !capabilities().warpgroup_mma) GTEST_SKIP() << "no warpgroup products";
  }
};

TREADLE_DEVICE_SUITE(DeviceWarpgroups, WarpgroupTest);

TEST_P(DeviceWarpgroups, RowsAlongK) {
  check_warpgroups(*device(), f16, 8, Source::along_k, Source::along_k);
  check_warpgroups(*device(), bf16, 256, Source::along_k, Source::along_k);
  check_warpgroups(*device(), f32, 72, Source::along_k, Source::along_k);
}

TEST_P(DeviceWarpgroups, TransposedA) { check_warpgroups(*device(), f16, 64, Source::transposed, Source::along_k); }

TEST_P(DeviceWarpgroups, TransposedB) {
  for (const int n : {32, 64, 192}) check_warpgroups(*device(), bf16, n, Source::along_k, Source::transposed);
}

TEST_P(DeviceWarpgroups, AFromRegisters) {
  check_warpgroups(*device(), f16, 128, Source::registers, Source::transposed);
  check_warpgroups(*device(), f32, 16, Source::registers, Source::along_k);
}

// A producer feeds a consumer through a ring of two stages, as the fast matrix kernels do.
TEST_P(DeviceWarpgroups, FedByTensorCopies) {
  constexpr int steps = 5, tile = 64 * 64;
  Product p{64, 64, steps * 64};
  std::vector<uint16_t> a = tabulate<uint16_t>(steps * tile, [&](int i) { return float_to_f16(p.a[i]); });
  std::vector<uint16_t> b = tabulate<uint16_t>(steps * tile, [&](int i) { return float_to_f16(p.b[i]); });
  launch(*device(), {.workgroup_size = 256, .resident_workgroups = 2}, {a, b, p.c}, [&](const Builder& k) {
    const TensorMap a_map = tensor_map(k.global(0, f16, a.size()), {0, {p.k, 64}, {1, p.k}, {64, 64}, 128});
    const TensorMap b_map = tensor_map(k.global(1, f16, b.size()), {0, {64, p.k}, {1, 64}, {64, 64}, 128});
    const Buffer ring = k.shared(f16, 4 * tile, 1024), full = k.shared(u64, 2), empty = k.shared(u64, 2);
    k.when(equal(k.local_index(), 0), [&] {
      for (const int i : {0, 1, 2, 3}) initialize({i < 2 ? full : empty, i % 2}, i < 2 ? 1 : 4);
      async_fence(k);
    });
    k.barrier();
    const auto produce = [&](const Index& step) {
      wait({empty, step % 2}, (step / 2 + 1) % 2);
      arrive_expecting({full, step % 2}, 4 * tile);
      tensor_load(ring, step % 2 * 2 * tile, a_map, {step * 64, 0}, {full, step % 2});
      tensor_load(ring, step % 2 * 2 * tile + tile, b_map, {0, step * 64}, {full, step % 2});
    };
    const auto consumer = [&] {
      claim_registers(k, 160);
      const Variable sum = warpgroup_accumulator(k, 64);
      k.loop(steps, [&](const Index& step) {
        wait({full, step % 2}, step / 2 % 2);
        warpgroup_fence(k);
        const Index base = step % 2 * 2 * tile;
        for (int i = 0; i < 4; ++i)
          warpgroup_mma(sum, {ring, base + 16 * i}, {ring, base + tile + 16 * 64 * i, true, tile}, step + i > 0);
        warpgroup_commit(k);
        warpgroup_wait(k, 1);
        k.when(step > 0 && equal(k.lane_index(), 0), [&] { arrive({empty, (step + 1) % 2}); });
      });
      warpgroup_wait(k, 0, {sum});
      store_by_layout(k, p, sum.get(), 16);
    };
    k.when(k.local_index() < 128, consumer, [&] {
      release_registers(k, 40);
      k.when(equal(k.local_index(), 128), [&] { k.loop(steps, produce); });
    });
  });
  EXPECT_TRUE(same(p.c, p.expected(0)));
}

}  // namespace
}  // namespace treadle::testing
