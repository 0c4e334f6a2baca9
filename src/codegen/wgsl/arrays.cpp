#include "codegen/wgsl/arrays.h"

#include "base/error.h"
#include "base/math.h"
#include "ir/legalize/access.h"
#include "symbolic/analysis.h"

namespace treadle::codegen::wgsl {
namespace {

using ir::Id;
using ir::Op;

Expression displaced(const Expression& index, int64_t offset) {
  if (offset == 0) return index;
  return {formatted("{} {} {}", index.operand(), offset < 0 ? '-' : '+', std::abs(offset)), true};
}

int64_t greatest_length(const ir::Kernel& kernel, const ir::Instruction& memory) {
  const int64_t length = range_of(memory.expr).max;
  require<Unsupported>(length <= std::numeric_limits<int32_t>::max(),
                       "kernel {} has a {} array of {} elements, but WGSL needs a fixed size; give that a value",
                       kernel.name, memory.op, memory.expr);
  return std::max<int64_t>(length, 1);
}

}  // namespace

std::string Array::type() const {
  const std::string element = is_atomic ? formatted("atomic<{}>", dtype == DType::i32 ? "i32" : "u32")
                                        : type_name(ir::Type::vector(dtype, width));
  return vectors == 0 ? formatted("array<{}>", element) : formatted("array<{}, {}>", element, vectors);
}

std::string Array::vector_at(const Expression* index, int64_t offset) const {
  if (index == nullptr) {
    // A constant out of bounds is rejected even where a guard keeps it from being used.
    const int64_t last = vectors == 0 ? std::numeric_limits<int32_t>::max() : vectors - 1;
    return formatted("{}[{}]", name, std::clamp<int64_t>(offset / width, 0, last));
  }
  if (width == 1) return formatted("{}[{}]", name, displaced(*index, offset).text);
  // Whole vectors of the offset stay outside the shift, where a driver can make them part of the address.
  const Expression base{
      formatted("{} >> {}u", displaced(*index, floor_mod(offset, width)).operand(), floor_log2(width)), true};
  return formatted("{}[{}]", name, displaced(base, floor_div(offset, width)).text);
}

std::string Array::element_at(const Expression* index, int64_t offset) const {
  if (width == 1) return vector_at(index, offset);
  const int64_t within = floor_mod(offset, width);
  if (index == nullptr) return formatted("{}[{}]", vector_at(index, offset), within);
  return formatted("{}[{} & {}]", vector_at(index, offset), displaced(*index, within).operand(), width - 1);
}

std::map<Id, Array> lay_out_arrays(const ir::Kernel& kernel) {
  std::map<Id, Array> arrays;
  for (const auto& [op, prefix] : {std::pair(Op::global, "buffer"), {Op::shared, "tile"}, {Op::local, "table"}}) {
    int count = 0;
    for (const Id id : kernel.declared(op)) arrays[id] = {formatted("{}{}", prefix, count++), kernel[id].type.dtype};
  }
  walk(kernel, kernel.body, [&](Id id) {
    const ir::Instruction& access = kernel[id];
    if (!ir::is_load_or_store(access.op) && access.op != Op::atomic) return;
    Array& array = arrays.at(access.operands[0]);
    array.width = std::max<int>(array.width, accessed_type(kernel, access).lanes);
    if (!is_atomic_access(access)) return;
    require<Unsupported>(
        bit_width(array.dtype) == 32 && kernel[access.operands[0]].op != Op::local,
        "kernel {} has an atomic or ordered access that WGSL lacks; use 32-bit global or shared memory", kernel.name);
    array.is_atomic = true;
  });
  for (auto& [id, array] : arrays) {
    if (kernel[id].op != Op::global) array.vectors = ceil_div(greatest_length(kernel, kernel[id]), array.width);
  }
  return arrays;
}

std::string declare_bindings(const ir::Kernel& kernel, const std::map<Id, Array>& arrays, const Target& target) {
  std::string text;
  const std::vector<Id> scalars = kernel.declared(Op::scalar);
  if (!scalars.empty()) {
    text += "struct Arguments {\n";
    for (size_t i = 0; i < scalars.size(); ++i)
      text += formatted("  s{}: {},\n", i, type_name(kernel[scalars[i]].type));
    text += "}\n\n";
  }
  int binding = 0;
  for (const Id id : kernel.declared(Op::global)) {
    const bool is_writable = target.bind_all_writable || kernel[id].attribute<bool>(1) || arrays.at(id).is_atomic;
    text += formatted("@group(0) @binding({}) var<storage, {}> {}: {};\n", binding++,
                      is_writable ? "read_write" : "read", arrays.at(id).name, arrays.at(id).type());
  }
  if (!scalars.empty()) text += formatted("@group(0) @binding({}) var<uniform> arguments: Arguments;\n", binding);
  return text;
}

std::string declare_shared(const ir::Kernel& kernel, const std::map<Id, Array>& arrays) {
  std::string text;
  for (const Id id : kernel.declared(Op::shared))
    text += formatted("var<workgroup> {}: {};\n", arrays.at(id).name, arrays.at(id).type());
  return text;
}

std::string argument_name(size_t position) { return formatted("arguments.s{}", position); }

}  // namespace treadle::codegen::wgsl
