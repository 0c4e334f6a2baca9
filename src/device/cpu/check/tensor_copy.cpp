#include "device/cpu/check/machine.h"
#include "device/cpu/check/swizzle.h"

namespace treadle::device::cpu::check {
namespace {

using ir::Op;
using Integers = std::vector<int64_t>;

constexpr int64_t outside = -1;

/// A tensor map with its symbols evaluated, held to the limits of the hardware's.
class TensorMap {
 public:
  TensorMap(const ir::TensorMapLayout& layout, const sym::Bindings& symbols, int element_bytes)
      : layout_(layout), offset_(evaluate(layout.offset, symbols)), element_bytes_(element_bytes) {
    for (const sym::Expr& size : layout.sizes) sizes_.push_back(evaluate(size, symbols));
    for (const sym::Expr& stride : layout.strides) strides_.push_back(evaluate(stride, symbols));
    check_limits();
  }

  /// For each element of the box in order, its index in the global buffer, or `outside`.
  Integers elements(Integers coordinates) const {
    const size_t rank = sizes_.size();
    require<DeviceLost>(coordinates.size() == rank + layout_.windows.size(), "it has {} coordinates for {} axes",
                        coordinates.size(), rank);
    require<DeviceLost>(coordinates[0] * element_bytes_ % 16 == 0,
                        "misaligned: its first coordinate, {}, is not a multiple of 16 bytes", coordinates[0]);
    const Integers start = coordinates;
    Integers found;
    int64_t rows = 1;
    for (size_t axis = 1; axis < layout_.box.size(); ++axis) rows *= layout_.box[axis];
    for (int64_t row = 0; row < rows; ++row) {
      add_row(coordinates, found);
      layout_.windows.empty() ? next_row(coordinates, start) : next_pixel(coordinates);
    }
    return found;
  }

 private:
  void check_limits() const {
    const size_t rank = sizes_.size();
    const bool tiled = layout_.windows.empty();
    require<DeviceLost>(rank >= 1 && rank <= 5 && strides_.size() == rank && layout_.box.size() == (tiled ? rank : 2) &&
                            (tiled || layout_.windows.size() + 2 == rank),
                        "the tensor map's sizes, strides, box and windows do not agree on 1 to 5 axes");
    const auto is_aligned = [&](int64_t elements) { return elements * element_bytes_ % 16 == 0; };
    require<DeviceLost>(is_aligned(offset_) && strides_[0] == 1 && is_aligned(layout_.box[0]) &&
                            std::all_of(strides_.begin() + 1, strides_.end(), is_aligned),
                        "misaligned: the tensor map has offset {}, strides {} and box {}", offset_, strides_,
                        layout_.box);
    require<DeviceLost>(std::ranges::min(sizes_) >= 1, "the tensor map has the empty shape {}", sizes_);
    require<DeviceLost>(layout_.box[0] <= 256 && std::ranges::max(layout_.box) <= (tiled ? 256 : 1024),
                        "the box {} is too large", layout_.box);
    require<DeviceLost>(layout_.swizzle_bytes == 0 || layout_.swizzle_bytes == layout_.box[0] * element_bytes_,
                        "the box's rows are not the swizzle's {} bytes long", layout_.swizzle_bytes);
  }

  void add_row(const Integers& coordinates, Integers& found) const {
    int64_t base = offset_;
    bool inside = true;
    for (size_t axis = 1; axis < sizes_.size(); ++axis) {
      const bool has_window = axis <= layout_.windows.size();
      const int64_t at = coordinates[axis] + (has_window ? coordinates[sizes_.size() + axis - 1] : 0);
      inside &= at >= 0 && at < sizes_[axis];
      base += at * strides_[axis];
    }
    for (int64_t at = coordinates[0]; at < coordinates[0] + layout_.box[0]; ++at)
      found.push_back(inside && at >= 0 && at < sizes_[0] ? base + at : outside);
  }

  void next_row(Integers& coordinates, const Integers& start) const {
    for (size_t axis = 1; axis < sizes_.size(); ++axis) {
      if (++coordinates[axis] < start[axis] + layout_.box[axis]) return;
      coordinates[axis] = start[axis];
    }
  }

  void next_pixel(Integers& coordinates) const {
    for (size_t axis = 1; axis <= layout_.windows.size(); ++axis) {
      const auto [lower, upper, step] = layout_.windows[axis - 1];
      coordinates[axis] += step;
      if (coordinates[axis] < sizes_[axis] + upper) return;
      coordinates[axis] = lower;
    }
    ++coordinates[sizes_.size() - 1];
  }

  const ir::TensorMapLayout& layout_;
  int64_t offset_;
  int element_bytes_;
  Integers sizes_;
  Integers strides_;
};

/// One lane's copy of a box.
struct BoxCopy {
  Array& global;
  Integers elements;
  int64_t shared_start;
  int swizzle_bytes;

  int64_t shared_index(size_t element) const {
    return swizzled(shared_start + element, global.element_bytes(), swizzle_bytes);
  }
};

BoxCopy plan_copy(Subgroup& s, int lane, int first_coordinate) {
  const ir::Kernel& kernel = s.script.kernel;
  const ir::Instruction& map = kernel[s.operand_id(2)];
  const ir::TensorMapLayout& layout = kernel.tensor_maps[map.attribute(0)];
  Array& global = s.grid.globals[s.script.positions[map.operands[0]]];
  require<DeviceLost>(s.array(0).element_bytes() == global.element_bytes(), "it copies between {} and {}",
                      global.dtype(), s.array(0).dtype());

  // The swizzle goes by the address, so the array must start where its pattern does.
  const int alignment = std::max(128, 8 * layout.swizzle_bytes);
  require<DeviceLost>(kernel[s.operand_id(0)].attribute(0) % alignment == 0,
                      "misaligned: {} must be declared with an alignment of {}", s.array(0).name(), alignment);
  s.array(0).check_alignment(s.integer(1, lane), 128);

  Integers coordinates;
  for (int i = first_coordinate; i < std::ssize(s.instruction().operands); ++i)
    coordinates.push_back(s.integer(i, lane));
  return {global, TensorMap(layout, s.grid.symbols, global.element_bytes()).elements(std::move(coordinates)),
          s.integer(1, lane), layout.swizzle_bytes};
}

void load_into(Subgroup& s, int lane, const BoxCopy& copy, Workgroup& owner) {
  const Stamp stamp = deliver_bytes(s, owner, 3, lane, copy.elements.size() * copy.global.element_bytes());
  note_visit(owner, stamp);
  Array& shared = s.shared_array(0, owner);
  for (size_t i = 0; i < copy.elements.size(); ++i) {
    const Word value = copy.elements[i] == outside ? 0 : copy.global.read(copy.elements[i], s, stamp);
    shared.write(copy.shared_index(i), value, s, stamp);
  }
}

void load(Subgroup& s, int lane) {
  const BoxCopy copy = plan_copy(s, lane, 5);
  const auto multicast = s.instruction().attribute<Mask>(0);
  if (multicast == 0) load_into(s, lane, copy, s.workgroup);
  for (Mask ranks = multicast; ranks != 0; ranks &= ranks - 1)
    load_into(s, lane, copy, visit(s, std::countr_zero(ranks)));
}

void store(Subgroup& s, int lane) {
  for (int i = 3; i < std::ssize(s.instruction().operands); ++i)
    require<DeviceLost>(s.integer(i, lane) >= 0, "out of bounds: a store's coordinates cannot be negative");
  const BoxCopy copy = plan_copy(s, lane, 3);
  const Stamp stamp = s.stamp(s.stores, lane);
  note_visit(s.workgroup, stamp);
  Array& shared = s.array(0);
  for (size_t i = 0; i < copy.elements.size(); ++i) {
    if (copy.elements[i] == outside) continue;
    copy.global.write(copy.elements[i], shared.read(copy.shared_index(i), s, stamp, &s.workgroup.cluster.fenced), s,
                      stamp);
  }
}

}  // namespace

void copy_tensor(Subgroup& s) {
  s.for_each_lane(s.active, [&](int lane) { s.instruction().op == Op::tensor_load ? load(s, lane) : store(s, lane); });
}

}  // namespace treadle::device::cpu::check
