#include "codegen/spirv/kernel.h"

#include "base/format.h"
#include "base/log.h"
#include "base/math.h"
#include "codegen/spirv/emitter.h"
#include "ir/legalize/access.h"
#include "ir/legalize/legalize.h"
#include "ir/passes/passes.h"
#include "symbolic/analysis.h"

namespace treadle::spirv {
namespace {

using ir::Op;

constexpr int array_alignment = 16;

spv::StorageClass storage_of(const ir::Instruction& memory) {
  return memory.op == Op::global   ? spv::StorageClassCrossWorkgroup
         : memory.op == Op::shared ? spv::StorageClassWorkgroup
                                   : spv::StorageClassFunction;
}

/// The value of a memory is a pointer to its first element.
class KernelEmitter : public Emitter {
 public:
  KernelEmitter(const ir::Kernel& kernel, const ir::Capabilities& capabilities)
      : Emitter(kernel, capabilities, {Module::Flavor::kernel, ir::entry_name(kernel.name)}) {}

  Words run() {
    module_.execution_mode(spv::ExecutionModeLocalSize, {static_cast<Word>(kernel_.launch.workgroup_size), 1, 1});
    module_.execution_mode(spv::ExecutionModeContractionOff, {});
    if (uses_subgroups_) {
      module_.need(spv::CapabilitySubgroupDispatch);
      module_.execution_mode(spv::ExecutionModeSubgroupSize, {static_cast<Word>(capabilities_.subgroup_width)});
    }
    for (const ir::Id id : kernel_.declared(Op::global)) declare_global(id);
    for (const ir::Id id : kernel_.declared(Op::scalar)) values_[id] = {module_.parameter(unit_type(kernel_[id].type))};
    for (const ir::Id id : kernel_.declarations) {
      if (kernel_[id].op == Op::shared || kernel_[id].op == Op::local) declare_array(id);
    }
    emit_body();
    return module_.finish();
  }

 private:
  int element_bytes(ir::Id memory) const { return byte_width(kernel_[memory].type.dtype); }

  Word pointer_type(ir::Id memory, int bytes) {
    return module_.type(spv::OpTypePointer, {storage_of(kernel_[memory]), type_of_piece(memory, bytes)});
  }

  void declare_global(ir::Id global) {
    const Word parameter = module_.parameter(pointer_type(global, element_bytes(global)));
    module_.decorate(parameter, spv::DecorationFuncParamAttr, {spv::FunctionParameterAttributeNoAlias});
    if (!kernel_[global].attribute<bool>(1))
      module_.decorate(parameter, spv::DecorationFuncParamAttr, {spv::FunctionParameterAttributeNoWrite});
    values_[global] = {parameter};
  }

  void declare_array(ir::Id memory) {
    const int64_t bytes = sym::constant_of(kernel_[memory].expr) * element_bytes(memory);
    const auto vectors = static_cast<Word>(std::max<int64_t>(1, ceil_div(bytes, array_alignment)));
    const Word array = module_.variable(storage_of(kernel_[memory]),
                                        module_.array_type(type_of_piece(memory, array_alignment), vectors, 0));
    module_.decorate(array, spv::DecorationAlignment, {array_alignment});
    values_[memory] = {bitcast(array, pointer_type(memory, element_bytes(memory)))};
  }

  Word position(spv::BuiltIn name, int axis) {
    const Word size_type = module_.integer_type(64);
    const Word axes = load_builtin(name, module_.vector_type(size_type, 3));
    const Word along = module_.value(spv::OpCompositeExtract, size_type, {axes, static_cast<Word>(axis)});
    return emit_cast(along, DType::u64, DType::u32);
  }

  Word workgroup_index(int axis) override { return position(spv::BuiltInWorkgroupId, axis); }
  Word local_index() override { return position(spv::BuiltInLocalInvocationId, 0); }

  Word emit_shuffle(const Instruction& shuffle) override {
    module_.need(spv::CapabilitySubgroupShuffleINTEL, "SPV_INTEL_subgroups");
    const bool by_lane = shuffle.op == Op::shuffle;
    return module_.value(
        by_lane ? spv::OpSubgroupShuffleINTEL : spv::OpSubgroupShuffleXorINTEL, unit_type(shuffle.type),
        {operand(shuffle, 0), by_lane ? operand(shuffle, 1) : module_.integer(shuffle.attribute<Word>(0))});
  }

  bool has_views(ir::Id /*memory*/) const override { return true; }

  Word pointer(ir::Id memory, ir::Id index, int bytes, int piece) override {
    const Word element =
        module_.value(spv::OpInBoundsPtrAccessChain, pointer_type(memory, element_bytes(memory)),
                      {values_[memory][0], emit_cast(values_[index][0], kernel_[index].type.dtype, DType::i64)});
    const Word type = pointer_type(memory, bytes);
    const Word first = bytes == element_bytes(memory) ? element : bitcast(element, type);
    return piece == 0 ? first : module_.value(spv::OpInBoundsPtrAccessChain, type, {first, module_.integer(piece)});
  }

  Words memory_operands(const Instruction& access, int bytes) override {
    const Word volatility = is_atomic_access(access) ? spv::MemoryAccessVolatileMask : spv::MemoryAccessMaskNone;
    return {volatility | spv::MemoryAccessAlignedMask, static_cast<Word>(bytes)};
  }

  spv::Scope scope_of(const Instruction& memory) const override {
    return memory.op == Op::global ? spv::ScopeDevice : spv::ScopeWorkgroup;
  }

  void emit_barrier(spv::Scope scope, bool orders_globals) override {
    Word semantics = Word{spv::MemorySemanticsSequentiallyConsistentMask} | spv::MemorySemanticsWorkgroupMemoryMask;
    if (orders_globals) semantics |= spv::MemorySemanticsCrossWorkgroupMemoryMask;
    module_.statement(spv::OpControlBarrier,
                      {module_.integer(scope), module_.integer(scope), module_.integer(semantics)});
  }

  void emit_fence(spv::MemorySemanticsMask order) override {
    const Word memory = Word{spv::MemorySemanticsWorkgroupMemoryMask} | spv::MemorySemanticsCrossWorkgroupMemoryMask;
    module_.statement(spv::OpMemoryBarrier, {module_.integer(spv::ScopeDevice), module_.integer(memory | order)});
  }
};

}  // namespace

std::vector<uint32_t> compile_kernel(const ir::Kernel& traced, const ir::Capabilities& capabilities, bool has_float16) {
  const ir::Kernel kernel = legalize_with_narrow_types(lower(traced, capabilities), capabilities,
                                                       {.small_integers = true, .float16 = has_float16, .int64 = true});
  if (debugging(Debug::source)) log_line(to_string(kernel));
  return KernelEmitter(kernel, capabilities).run();
}

}  // namespace treadle::spirv
