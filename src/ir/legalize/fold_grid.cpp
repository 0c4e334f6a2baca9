#include "ir/legalize/fold_grid.h"

#include "base/error.h"
#include "base/math.h"
#include "ir/passes/rewriter.h"

namespace treadle::ir {
namespace {

using kernel::Value;

/// Short, so that the last row leaves few workgroups idle.
constexpr int64_t row_length = 4096;

class GridFolder : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Value position(int axis) { return {out(), out().add({Op::workgroup_index, {source().index_type}, {}, {axis}})}; }

  void rewrite_body() override {
    // A grid of one row may be longer than `row_length`: the same sum holds for it.
    workgroup_ = position(1) * row_length + position(0);
    builder().when(workgroup_ < Value(source().launch.workgroups), [&] { rewrite_block(source().body); });
  }

  Id rewrite(Id id) override { return source()[id].op == Op::workgroup_index ? workgroup_.id() : copy(id); }

  Value workgroup_;
};

}  // namespace

Grid folded_grid(int64_t workgroups) {
  if (workgroups <= max_grid_axis) return {static_cast<uint32_t>(workgroups), 1};
  require<Unsupported>(workgroups <= row_length * max_grid_axis,
                       "a launch of {} workgroups is over this device's limit of {}; give each workgroup more work",
                       workgroups, row_length * max_grid_axis);
  return {row_length, static_cast<uint32_t>(ceil_div(workgroups, row_length))};
}

Kernel fold_grid(const Kernel& traced, const Capabilities& capabilities) {
  if (range_of(traced.launch.workgroups).max <= max_grid_axis) return traced;
  return GridFolder(traced, capabilities).run();
}

}  // namespace treadle::ir
