#include <cmath>
#include <utility>

#include "device/cpu/check/machine.h"
#include "device/cpu/check/swizzle.h"

namespace treadle::device::cpu::check {
namespace {

using ir::Op;

/// Row-major. Products are summed in double and rounded once, which the hardware's own order stays close to.
using Matrix = std::vector<double>;

double factor_value(DType dtype, Word word) {
  // These are float16 with its lowest bits left off; the second also has a shorter exponent, and no infinity.
  if (dtype == DType::f8e5m2) return Scalar{DType::f16, word << 8}.to_double();
  if (dtype == DType::f8e4m3fn)
    return (word & 0x7F) == 0x7F ? NAN : Scalar{DType::f16, (word & 0x80) << 8 | (word & 0x7F) << 7}.to_double() * 256;
  // Matrix units ignore the 13 lowest bits of a float.
  return Scalar{dtype, dtype == DType::f32 ? word & ~Word{0x1FFF} : word}.to_double();
}

Matrix gather(Subgroup& s, int position) {
  const ir::Type& type = s.operand_type(position);
  const std::vector<int>& layout = s.script.layout(type);
  const Word* words = s.operand(position);
  Matrix matrix(layout.size());
  for (size_t i = 0; i < layout.size(); ++i) {
    const bool is_sum = type.role == ir::FragmentRole::accumulator;
    matrix[layout[i]] = is_sum ? Scalar{type.dtype, words[i]}.to_double() : factor_value(type.dtype, words[i]);
  }
  return matrix;
}

/// Writes `sum + a * b` to the registers of the fragment `to`.
void multiply(Subgroup& s, const Matrix& a, const Matrix& b, Matrix sum, ir::Id to) {
  const ir::Type& type = s.script.kernel[to].type;
  const int columns = type.columns;
  const auto depth = static_cast<int>(a.size() / type.rows);
  require<DeviceLost>(std::ssize(b) == depth * columns, "the shapes of its operands do not agree");
  for (int row = 0; row < type.rows; ++row) {
    for (int k = 0; k < depth; ++k) {
      const double factor = a[row * depth + k];
      for (int column = 0; column < columns; ++column) sum[row * columns + column] += factor * b[k * columns + column];
    }
  }
  const std::vector<int>& layout = s.script.layout(type);
  Word* words = s.value(to);
  for (size_t i = 0; i < layout.size(); ++i) words[i] = Scalar::from_double(type.dtype, sum[layout[i]]).bits;
}

void move_fragment(Subgroup& s) {
  const bool loads = s.instruction().op == Op::fragment_load;
  const ir::Type& type = loads ? s.instruction().type : s.operand_type(3);
  const bool by_columns = loads && s.instruction().attribute<bool>(0);
  require<DeviceLost>(s.script.kernel[s.operand_id(0)].op == Op::shared, "it needs shared memory");
  Array& memory = s.array(0);
  const int64_t start = s.uniform(1), stride = s.uniform(2);
  memory.check_alignment(start, 16);
  memory.check_alignment(start + stride, 16);
  const std::vector<int>& layout = s.script.layout(type);
  const Stamp stamp = s.stamp(all_lanes);
  Word* words = loads ? s.result() : s.operand(3);
  for (size_t i = 0; i < layout.size(); ++i) {
    const int row = layout[i] / type.columns, column = layout[i] % type.columns;
    const int64_t index = start + (by_columns ? column * stride + row : row * stride + column);
    if (loads) {
      words[i] = memory.read(index, s, stamp);
    } else {
      memory.write(index, words[i], s, stamp);
    }
  }
}

/// Reads `count` rows of A, or columns of B, from `first` on, out of the `SharedMatrix` at operand `position`.
Matrix read_shared_matrix(Subgroup& s, int position, bool is_a, int first, int count) {
  Array& memory = s.array(position);
  const bool transposed = s.instruction().attribute<bool>(is_a ? 0 : 2);
  const int64_t panel_stride = s.instruction().attribute(is_a ? 1 : 3), start = s.uniform(position + 1);
  const int bytes = memory.element_bytes(), row_length = 128 / bytes, depth = 32 / bytes;
  require<DeviceLost>(!transposed || bytes == 2, "only 16-bit operands can be transposed");
  require<DeviceLost>(s.script.kernel[s.operand_id(position)].attribute(0) % 1024 == 0,
                      "misaligned: {} must be declared with an alignment of 1024", memory.name());
  memory.check_alignment(start, 16);
  memory.check_alignment(start - start % row_length, 1024);
  memory.check_alignment(panel_stride, 1024);

  const Stamp stamp = s.stamp(s.products, all_lanes);
  Matrix matrix(count * depth);
  for (int i = 0; i < count; ++i) {
    const int outer = first + i;
    for (int k = 0; k < depth; ++k) {
      const int64_t offset = transposed ? outer / 64 * panel_stride + k * 64 + outer % 64 : outer * row_length + k;
      const Word word = memory.read(swizzled(start + offset, bytes, 128), s, stamp, &s.workgroup.cluster.fenced);
      matrix[is_a ? i * depth + k : k * count + i] = factor_value(s.instruction().attribute<DType>(is_a ? 4 : 5), word);
    }
  }
  return matrix;
}

void start_product(Subgroup& s) {
  const ir::Id variable = s.operand_id(0);
  const int columns = s.operand_type(0).columns;
  require<DeviceLost>(columns % 8 == 0 && columns <= 256, "n is {}, not a multiple of 8 up to 256", columns);
  Subgroup::Accumulator& accumulator = s.accumulators[variable];
  require<DeviceLost>(s.has_warpgroup_fence && !accumulator.touched,
                      "race: no warpgroup_fence follows the last use of its accumulator");
  accumulator.last_group = s.products.open_group();

  const bool accumulates = s.uniform(1) != 0;
  require<DeviceLost>(std::exchange(s.unset[s.script.registers[variable]], 0) == 0 || !accumulates,
                      "unwritten memory: it adds to an accumulator that was never set");
  const bool a_is_shared = s.instruction().operands.size() > 5;
  multiply(s, a_is_shared ? read_shared_matrix(s, 4, true, s.first_invocation % 128 / 2, 16) : gather(s, 4),
           read_shared_matrix(s, 2, false, 0, columns), accumulates ? gather(s, 0) : Matrix(16 * columns), variable);
}

/// A rise waits until other subgroups have given up enough.
void set_registers(Subgroup& s) {
  const ir::LaunchShape& shape = s.script.kernel.launch;
  const int count = s.instruction().attribute<int>(0);
  require<DeviceLost>(count >= 24 && count <= 256 && count % 8 == 0, "{} is not a multiple of 8 from 24 to 256", count);
  const int share = 65536 / (shape.workgroup_size * std::max(shape.resident_workgroups, 1)) / 8 * 8;
  const int rise = count - (s.registers_held > 0 ? s.registers_held : std::min(share, 256));
  if (rise > s.workgroup.spare_registers) {
    s.state = Subgroup::State::waiting;
    return;
  }
  s.workgroup.spare_registers -= rise;
  s.registers_held = count;
  s.grid.changed = true;
}

}  // namespace

void use_fragments(Subgroup& s) {
  s.require_whole();
  require<DeviceLost>(s.lane_count == s.script.width, "divergence: the subgroup has only {} lanes", s.lane_count);
  const ir::Instruction& instruction = s.instruction();
  if (instruction.op == Op::fragment_fill) {
    s.uniform(0);
    std::fill_n(s.result(), instruction.type.lanes * s.script.width, s.operand(0)[0]);
  } else if (instruction.op == Op::mma) {
    multiply(s, gather(s, 0), gather(s, 1), gather(s, 2), s.current);
  } else {
    move_fragment(s);
  }
}

void use_warpgroup(Subgroup& s) {
  s.require_whole();
  require<DeviceLost>(s.first_invocation / 128 < std::ssize(s.workgroup.warpgroups),
                      "divergence: the warpgroup has fewer than 128 invocations");
  Warpgroup& warpgroup = s.workgroup.warpgroups[s.first_invocation / 128];
  s.products.agent = warpgroup.products;
  switch (s.instruction().op) {
    case Op::warpgroup_fence:
      s.has_warpgroup_fence = true;
      for (auto& [variable, accumulator] : s.accumulators) accumulator.touched = false;
      return;
    case Op::warpgroup_mma: return start_product(s);
    case Op::warpgroup_commit:
      // The four subgroups make one product, so one's wait stands for all.
      ++s.products.committed;
      return meet(s, warpgroup.commit, 4, false);
    case Op::warpgroup_wait:
      s.products.await(s.instruction().attribute(0));
      return s.clock.advance(s.products.agent, s.products.awaited);
    default: return set_registers(s);
  }
}

}  // namespace treadle::device::cpu::check
