// Fragments, laid out as `ir::fragment_position` says.
#include "base/error.h"
#include "codegen/ptx/address.h"
#include "codegen/ptx/operations.h"
#include "symbolic/analysis.h"

namespace treadle::ptx {
namespace {

using ir::FragmentRole;

/// A matrix in shared memory: lines of neighbouring elements, `stride` elements apart.
class StoredMatrix {
 public:
  StoredMatrix(Emitter& out, const Instruction& access, const ir::Type& fragment, bool column_major)
      : out_(&out),
        fragment_(fragment),
        column_major_(column_major),
        start_(address_of(out, access.operands[0], access.operands[1])),
        stride_(access.operands[2]) {}

  /// Whether the neighbouring elements that a lane holds are neighbours in memory too.
  bool runs_along_lines() const { return (fragment_.role == FragmentRole::b) == column_major_; }

  /// Where one of this lane's elements is.
  Address element(int number) const {
    const Place step = place_of(1, 0);
    const Place next_four = place_of(4, 0);
    const Address first = for_lane({{0, 2, step}, {2, 3, next_four}});
    const Place place = place_of(0, number);
    if (const auto stride = out_->integer_constant(stride_))
      return first + (place.line * *stride + place.along) * bytes();
    const std::string line_bytes = std::to_string(place.line * bytes());
    return {out_->compute(32, "mad.lo.s32", {narrow_index(*out_, stride_), line_bytes, first.base}),
            first.offset + place.along * bytes()};
  }

  /// For `ldmatrix`: lane 8 * b + i names line i of the block that register b gets.
  Address block_line() const {
    const int per_register = 4 / bytes();
    return for_lane({{0, 3, {1, 0}}, {3, 1, place_of(0, per_register)}, {4, 1, place_of(0, 2 * per_register)}});
  }

 private:
  struct Place {
    int64_t line;
    int64_t along;
  };
  /// Some bits of the lane's number, and how far each unit of them moves.
  struct LaneField {
    int first_bit;
    int bits;
    Place step;
  };

  int bytes() const { return byte_width(fragment_.dtype); }

  Place place_of(int lane, int element) const {
    const ir::FragmentPosition position = fragment_position(fragment_, lane, element);
    const int64_t row = sym::constant_of(position.row);
    const int64_t column = sym::constant_of(position.column);
    return column_major_ ? Place{column, row} : Place{row, column};
  }

  std::string lane_offset(std::initializer_list<LaneField> fields) const {
    Emitter& out = *out_;
    std::string offset = "0";
    for (const auto& [first_bit, bits, step] : fields) {
      const std::string field =
          out.compute(32, "bfe.u32", {thread_index(out), std::to_string(first_bit), std::to_string(bits)});
      const std::string distance = out.compute(
          32, "mad.lo.s32",
          {narrow_index(out, stride_), std::to_string(step.line * bytes()), std::to_string(step.along * bytes())});
      offset = out.compute(32, "mad.lo.s32", {field, distance, offset});
    }
    return offset;
  }

  Address for_lane(std::initializer_list<LaneField> fields) const {
    const std::string key = formatted("{} fields of {} {} %{}", fields.size(), fragment_, column_major_, stride_);
    const std::string offset = out_->reuse(key, [&] { return lane_offset(fields); });
    const auto add = [&] { return out_->compute(32, "add.s32", {start_.base, offset}); };
    return {out_->reuse(start_.base + " + " + offset, add), start_.offset};
  }

  Emitter* out_;
  ir::Type fragment_;
  bool column_major_;
  Address start_;
  Id stride_;
};

std::string slice(const Words& words, size_t first, size_t count) {
  return braced(std::span(words).subspan(first, count));
}

}  // namespace

Words emit_fragment_load(Emitter& out, const Instruction& instruction) {
  const ir::Type& type = instruction.type;
  const StoredMatrix matrix(out, instruction, type, instruction.attribute<bool>(0));
  const int bits = bit_width(type.dtype);
  Words words = out.new_registers(type);
  if (bits == 16 || (bits <= 32 && type.role != FragmentRole::accumulator && matrix.runs_along_lines())) {
    internal_check(words.size() == 4, "a fragment of four blocks was expected");
    out.require_version(65);
    out.line("ldmatrix.sync.aligned.m8n8.x4{}.shared.b16 {}, {}", matrix.runs_along_lines() ? "" : ".trans",
             braced(words), matrix.block_line());
    return words;
  }
  for (int i = 0; i < type.lanes; ++i) {
    if (bits > 8) {
      out.line("ld.shared.b{} {}, {}", bits, words[i], matrix.element(i));
      continue;
    }
    const std::string byte = i % 4 == 0 ? words[i / 4] : out.new_register(32);
    out.line("ld.shared.u8 {}, {}", byte, matrix.element(i));
    if (i % 4 != 0) out.line("bfi.b32 {0}, {1}, {0}, {2}, 8", words[i / 4], byte, i % 4 * 8);
  }
  return words;
}

void emit_fragment_store(Emitter& out, const Instruction& instruction) {
  const ir::Type& type = out[instruction.operands[3]].type;
  require(type.role == FragmentRole::accumulator, "only accumulators can be stored, got {}", type);
  const Words& words = out.words(instruction.operands[3]);
  const StoredMatrix matrix(out, instruction, type, false);
  const int bits = bit_width(type.dtype);
  for (int i = 0; i < type.lanes; i += 2) {
    if (bits == 16) {
      out.line("st.shared.b32 {}, {}", matrix.element(i), words[i / 2]);
    } else {
      out.line("st.shared.v2.b{} {}, {}", bits, matrix.element(i), slice(words, i, 2));
    }
  }
}

std::string matrix_input_name(DType dtype) { return dtype == DType::f32 ? "tf32" : type_name(dtype); }

Words matrix_input(Emitter& out, Id fragment) {
  Words words = out.words(fragment);
  if (out[fragment].type.dtype != DType::f32) return words;
  for (std::string& word : words)
    word = out.reuse("tf32 " + word, [&] { return out.compute(32, "cvt.rna.tf32.f32", {word}); });
  return words;
}

Words emit_mma(Emitter& out, const Instruction& instruction) {
  const ir::Type& a_type = out[instruction.operands[0]].type;
  const Words a = matrix_input(out, instruction.operands[0]);
  const Words b = matrix_input(out, instruction.operands[1]);
  // The hardware takes 8 columns at a time, and on Turing half of k.
  const size_t panels = instruction.type.columns / 8;
  const size_t steps = out.target().sm < 80 ? 2 : 1;
  out.require_version(a_type.dtype == DType::f64 && a_type.rows == 16 ? 78 : 65);
  const std::string opcode =
      formatted("mma.sync.aligned.m{0}n8k{1}.row.col.{2}.{3}.{3}.{2}", a_type.rows, a_type.columns / steps,
                type_name(instruction.type.dtype), matrix_input_name(a_type.dtype));
  Words sums = out.words(instruction.operands[2]);
  const size_t a_count = a.size() / steps;
  const size_t b_count = b.size() / steps / panels;
  const size_t sum_count = sums.size() / panels;
  for (size_t step = 0; step < steps; ++step) {
    const Words before = std::exchange(sums, out.new_registers(instruction.type));
    for (size_t panel = 0; panel < panels; ++panel) {
      out.line("{} {}, {}, {}, {}", opcode, slice(sums, panel * sum_count, sum_count),
               slice(a, step * a_count, a_count), slice(b, (panel * steps + step) * b_count, b_count),
               slice(before, panel * sum_count, sum_count));
    }
  }
  return sums;
}

}  // namespace treadle::ptx
