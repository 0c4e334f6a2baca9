#include <algorithm>

#include "base/error.h"
#include "base/math.h"
#include "codegen/spirv/shader_emitter.h"

namespace treadle::spirv {
namespace {

using ir::Op;

// SPV_KHR_cooperative_matrix and SPV_KHR_bfloat16 are newer than Debian 12's headers.
constexpr Word capability_matrix = 6022;
constexpr Word capability_bf16 = 5116;
constexpr Word capability_bf16_matrix = 5118;
constexpr Word op_type_matrix = 4456;
constexpr Word op_matrix_load = 4457;
constexpr Word op_matrix_store = 4458;
constexpr Word op_matrix_multiply_add = 4459;
constexpr Word encoding_bf16 = 0;
constexpr Word layout_row_major = 0;
constexpr Word layout_column_major = 1;

Word matrix_use(ir::FragmentRole role) { return role == ir::FragmentRole::a ? 0 : role == ir::FragmentRole::b ? 1 : 2; }

}  // namespace

Word ShaderEmitter::element_type(DType dtype) {
  if (dtype != DType::bf16) return module_.float_type(bit_width(dtype));
  module_.need(capability_bf16, "SPV_KHR_bfloat16");
  module_.need(capability_bf16_matrix);
  return module_.type(spv::OpTypeFloat, {16, encoding_bf16});
}

Word ShaderEmitter::fragment_type(const ir::Type& type) {
  module_.need(capability_matrix, "SPV_KHR_cooperative_matrix");
  return module_.type(op_type_matrix,
                      {element_type(type.dtype), module_.integer(spv::ScopeSubgroup), module_.integer(type.rows),
                       module_.integer(type.columns), module_.integer(matrix_use(type.role))});
}

Word ShaderEmitter::place_in_fragment(const ir::Type& type, Word element) const {
  require<Unsupported>(
      capabilities_.known_fragment_layout,
      "kernel {} uses the elements of a fragment, whose layout this device hides; go through shared memory",
      kernel_.name);
  const auto order = std::ranges::find(target_.fragment_orders, type, &FragmentOrder::type);
  return order != target_.fragment_orders.end() ? order->places.at(element) : element;
}

Word ShaderEmitter::assemble_fragment(const Instruction& vector) {
  const Word type = fragment_type(vector.type);
  Word fragment = 0;
  for (Word i = 0; i < vector.operands.size(); ++i) {
    const Word place = place_in_fragment(vector.type, i);
    Word element = operand(vector, i);
    if (bit_width(vector.type.dtype) == 16)
      element =
          bitcast(module_.value(spv::OpUConvert, module_.integer_type(16), {element}), element_type(vector.type.dtype));
    fragment = i == 0 ? module_.value(spv::OpCompositeConstruct, type, {element})
                      : module_.value(spv::OpCompositeInsert, type, {element, fragment, place});
  }
  return fragment;
}

Word ShaderEmitter::fragment_element(const Instruction& extract) {
  const Word element =
      module_.value(spv::OpCompositeExtract, element_type(extract.type.dtype),
                    {operand(extract, 0), place_in_fragment(operand_type(extract, 0), extract.attribute<Word>(0))});
  if (bit_width(extract.type.dtype) != 16) return element;
  return module_.value(spv::OpUConvert, module_.integer_type(), {bitcast(element, module_.integer_type(16))});
}

Words ShaderEmitter::emit_fragment(const Instruction& instruction) {
  if (instruction.op == Op::fragment_fill)
    return {module_.value(spv::OpCompositeConstruct, fragment_type(instruction.type), {operand(instruction, 0)})};
  if (instruction.op == Op::mma) {
    return {module_.value(op_matrix_multiply_add, fragment_type(instruction.type),
                          {operand(instruction, 0), operand(instruction, 1), operand(instruction, 2)})};
  }
  // Only a pointer to whole vectors tells a driver that the lines are aligned, and so lets it move them whole.
  const int element_bytes = byte_width(operand_type(instruction, 0).dtype);
  const int unit_bytes = target_.shared_views && capabilities_.known_fragment_layout ? 16 : element_bytes;
  const Word start = pointer(instruction.operands[0], instruction.operands[1], unit_bytes, 0);
  const Word stride = shifted(spv::OpShiftRightLogical,
                              emit_cast(operand(instruction, 2), operand_type(instruction, 2).dtype, DType::u32),
                              floor_log2(unit_bytes / element_bytes));
  if (instruction.op == Op::fragment_store) {
    module_.statement(op_matrix_store, {start, operand(instruction, 3), module_.integer(layout_row_major), stride,
                                        spv::MemoryAccessNonPrivatePointerMask});
    return {};
  }
  const Word layout = module_.integer(instruction.attribute<bool>(0) ? layout_column_major : layout_row_major);
  return {module_.value(op_matrix_load, fragment_type(instruction.type),
                        {start, layout, stride, spv::MemoryAccessNonPrivatePointerMask})};
}

}  // namespace treadle::spirv
