#include "kernels/gemm/pipeline.h"

#include "ir/assembler.h"

namespace treadle::kernels::gemm {
namespace {

void run_asynchronously(const Builder& k, const SharedTiles& a, const SharedTiles& b, const Index& blocks,
                        BlockWork compute) {
  const int stages = a.layout().stages;
  const auto start = [&](const Index& block) {
    k.when(block < blocks, [&] {
      a.start_copy(block, block % stages);
      b.start_copy(block, block % stages);
    });
    k.copy_commit();
  };
  for (int block = 0; block < stages - 1; ++block) start(block);
  k.loop(blocks, [&](const Index& block) {
    k.copy_wait(stages - 2);
    k.barrier();
    start(block + stages - 1);
    compute(block, block % stages);
  });
}

void run_through_registers(const Builder& k, const SharedTiles& a, const SharedTiles& b, const Index& blocks,
                           BlockWork compute) {
  const int stages = a.layout().stages;
  a.put(0, a.fetch(0, blocks > 0));
  b.put(0, b.fetch(0, blocks > 0));
  k.loop(blocks, [&](const Index& block) {
    const Index next = block + 1;
    k.barrier();
    const std::vector<Value> next_a = a.fetch(next, next < blocks);
    const std::vector<Value> next_b = b.fetch(next, next < blocks);
    compute(block, block % stages);
    if (stages == 1) k.barrier();
    a.put(next % stages, next_a);
    b.put(next % stages, next_b);
  });
}

}  // namespace

SharedTiles::SharedTiles(const Builder& k, const Layout& layout, const Source& source, Window window)
    : k_(k),
      layout_(layout),
      source_(source),
      window_(std::move(window)),
      memory_(k.shared(layout.dtype, layout.stages * layout.stage_length())),
      run_(std::min(run_length(layout.dtype), 8)) {}

Index SharedTiles::index(const Index& stage, const Index& outer, const Index& depth) const {
  return stage * layout_.stage_length() +
         (layout_.along_depth ? outer * layout_.stride() + depth : depth * layout_.stride() + outer);
}

void SharedTiles::for_own_runs(FunctionRef<void(const Index&, const Index&, const Condition&)> visit) const {
  const int runs = layout_.outer * layout_.depth / run_;
  const int per_line = (source_.along_depth ? layout_.depth : layout_.outer) / run_;
  for (int first = 0; first < runs; first += k_.workgroup_size()) {
    const Index run = k_.local_index() + first;
    const Index line = run / per_line;
    const Index along = run % per_line * run_;
    visit(source_.along_depth ? line : along, source_.along_depth ? along : line, run < runs);
  }
}

Condition SharedTiles::in_operand(const Index& outer, const Index& depth) const {
  return in_tiled_range(outer, window_.outer_size, layout_.outer) &&
         in_tiled_range(depth, window_.depth_size, layout_.depth);
}

Index SharedTiles::nearest_line(const Index& outer) const {
  const bool overhangs =
      window_.overhang == Overhang::repeats && source_.along_depth && !is_multiple(window_.outer_size, layout_.outer);
  return overhangs ? min(outer, window_.outer_size - 1) : outer;
}

bool SharedTiles::is_plain_copy() const {
  return source_.memory && source_.memory->dtype == layout_.dtype && source_.along_depth == layout_.along_depth;
}

bool SharedTiles::can_copy() const {
  return is_plain_copy() && k_.assembler().capabilities().async_copy && layout_.stages > 1;
}

void SharedTiles::start_copy(const Index& block, const Index& stage) const {
  for_own_runs([&](const Index& outer, const Index& depth, const Condition& in_tile) {
    const Index from_outer = window_.first_outer + outer;
    const Index from_depth = block * layout_.depth + depth;
    const Source::Address from = source_.address(window_.batch, from_outer, from_depth);
    k_.when(in_tile, [&] {
      k_.copy_async(memory_, index(stage, outer, depth), source_.memory->in(k_), from.index, run_,
                    from.exists && in_operand(from_outer, from_depth));
    });
  });
}

std::vector<Value> SharedTiles::fetch(const Index& block, const Condition& wanted) const {
  std::vector<Value> fetched;
  for_own_runs([&](const Index& outer, const Index& depth, const Condition& in_tile) {
    for (int i = 0; i < (is_plain_copy() ? 1 : run_); ++i) {
      const Index from_outer = nearest_line(window_.first_outer + outer + (source_.along_depth ? 0 : i));
      const Index from_depth = block * layout_.depth + depth + (source_.along_depth ? i : 0);
      const Condition guard = wanted && in_tile && in_operand(from_outer, from_depth);
      if (is_plain_copy()) {
        const Source::Address from = source_.address(window_.batch, from_outer, from_depth);
        fetched.push_back(source_.memory->in(k_).load_vector(from.index, run_, guard && from.exists));
      } else {
        fetched.push_back(source_.load(k_, window_.batch, from_outer, from_depth, guard));
      }
    }
  });
  return fetched;
}

void SharedTiles::put(const Index& stage, const std::vector<Value>& fetched) const {
  auto next = fetched.begin();
  for_own_runs([&](const Index& outer, const Index& depth, const Condition& in_tile) {
    for (int i = 0; i < (is_plain_copy() ? 1 : run_); ++i) {
      memory_.store(source_.along_depth ? index(stage, outer, depth + i) : index(stage, outer + i, depth), *next++,
                    in_tile);
    }
  });
}

void run_pipeline(const Builder& k, const SharedTiles& a, const SharedTiles& b, const Index& depth, BlockWork compute) {
  const Index blocks = ceil_div(depth, a.layout().depth);
  if (a.can_copy() && b.can_copy()) return run_asynchronously(k, a, b, blocks, compute);
  run_through_registers(k, a, b, blocks, compute);
}

}  // namespace treadle::kernels::gemm
