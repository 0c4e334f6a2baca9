#include "base/error.h"
#include "codegen/ptx/address.h"
#include "codegen/ptx/operations.h"

namespace treadle::ptx {
namespace {

using ir::Atomic;
using ir::MemoryOrder;

constexpr int widest_access = 16;

std::string_view space_of(const Instruction& memory) { return to_string(memory.op); }

std::string_view scope_of(const Emitter& out, const Instruction& memory) {
  if (memory.op == Op::global) return "gpu";
  return out.kernel().launch.cluster_size > 1 ? "cluster" : "cta";
}

/// What follows `ld` or `st`, up to the type. `strongest` is "acquire" or "release".
std::string qualifiers(const Emitter& out, const Instruction& access, std::string_view strongest) {
  const Instruction& memory = out[access.operands[0]];
  const auto order = access.attribute<MemoryOrder>(0);
  if (order == MemoryOrder::plain || memory.op == Op::local) {
    const bool read_only = memory.op == Op::global && !memory.attribute<bool>(1);
    return read_only ? "global.nc" : std::string(space_of(memory));
  }
  return formatted("{}.{}.{}", order == MemoryOrder::relaxed ? "relaxed" : strongest, scope_of(out, memory),
                   space_of(memory));
}

/// The prefix that predicates an access; empty if it always happens.
std::string predicate(const Emitter& out, Id guard) {
  return out.integer_constant(guard) == 1 ? "" : formatted("@{} ", out.operand(guard));
}

/// Cuts a value into accesses, and gives `visit` the type, register operand and byte offset of each.
void for_each_access(const ir::Type& type, std::span<const std::string> words,
                     FunctionRef<void(const std::string&, const std::string&, int)> visit) {
  const int bytes = byte_width(type.dtype) * type.lanes;
  if (words.size() == 1) return visit(formatted("b{}", bytes * 8), words[0], 0);
  const auto word_bytes = static_cast<int>(bytes / words.size());
  const int count = std::min(bytes, widest_access) / word_bytes;
  for (int offset = 0; offset < bytes; offset += widest_access)
    visit(formatted("v{}.b{}", count, word_bytes * 8), braced(words.subspan(offset / word_bytes, count)), offset);
}

Words load(Emitter& out, const ir::Type& type, const std::string& guard, std::string_view qualifiers,
           const Address& address) {
  const ir::Type stored = type.dtype == DType::boolean ? ir::Type::vector(DType::u8, type.lanes) : type;
  Words words = out.new_registers(stored);
  if (!guard.empty()) {
    for (const std::string& word : words) out.line("mov.b{} {}, 0", storage_of(stored).word_bits, word);
  }
  for_each_access(type, words, [&](const std::string& suffix, const std::string& operand, int offset) {
    out.line("{}ld.{}.{} {}, {}", guard, qualifiers, suffix, operand, address + offset);
  });
  return from_stored(out, type, std::move(words));
}

void store(Emitter& out, Id value, std::string_view guard, std::string_view qualifiers, const Address& address,
           std::string_view more_operands = "") {
  for_each_access(
      out[value].type, to_stored(out, value), [&](const std::string& suffix, const std::string& operand, int offset) {
        out.line("{}st.{}.{} {}, {}{}", guard, qualifiers, suffix, address + offset, operand, more_operands);
      });
}

std::string atomic_opcode(Atomic operation, DType dtype) {
  switch (operation) {
    case Atomic::add: return "add." + type_name(dtype);
    case Atomic::min: return "min." + type_name(dtype);
    case Atomic::max: return "max." + type_name(dtype);
    case Atomic::bit_and: return "and.b32";
    case Atomic::bit_or: return "or.b32";
    case Atomic::exchange: return "exch.b32";
    case Atomic::compare_exchange: return "cas.b32";
  }
  return {};
}

/// The element that an instruction's first two operands name.
Address accessed(Emitter& out, const Instruction& access) {
  return address_of(out, access.operands[0], access.operands[1]);
}

}  // namespace

Words emit_load(Emitter& out, const Instruction& instruction) {
  return load(out, instruction.type, predicate(out, instruction.operands[2]), qualifiers(out, instruction, "acquire"),
              accessed(out, instruction));
}

void emit_store(Emitter& out, const Instruction& instruction) {
  store(out, instruction.operands[3], predicate(out, instruction.operands[2]), qualifiers(out, instruction, "release"),
        accessed(out, instruction));
}

Words emit_atomic(Emitter& out, const Instruction& instruction) {
  const Instruction& memory = out[instruction.operands[0]];
  require(memory.op != Op::local, "atomics need global or shared memory, got a private array");
  const auto operation = instruction.attribute<Atomic>(0);
  Words operands{to_string(accessed(out, instruction))};
  if (operation == Atomic::compare_exchange) operands.push_back(out.operand(instruction.operands[3]));
  operands.push_back(out.operand(instruction.operands[2]));
  const std::string opcode = formatted("atom.relaxed.{}.{}.{}", scope_of(out, memory), space_of(memory),
                                       atomic_opcode(operation, instruction.type.dtype));
  return {out.compute(32, opcode, operands)};
}

void emit_copy_async(Emitter& out, const Instruction& instruction) {
  const std::vector<Id>& operands = instruction.operands;
  const int64_t bytes = byte_size(out[operands[0]].type.dtype, instruction.attribute(0));
  require(bytes == 4 || bytes == 8 || bytes == 16, "copy_async moves 4, 8 or 16 bytes, got {}", bytes);
  std::string ignore_source;
  if (out.integer_constant(operands[4]) != 1) {
    out.require_version(75);
    ignore_source = ", " + out.compute(predicate_bits, "not.pred", {out.operand(operands[4])});
  }
  const Address to = accessed(out, instruction);
  const Address from = address_of(out, operands[2], operands[3]);
  // Only whole 16 bytes can bypass the first cache.
  out.line("cp.async.{}.shared.global {}, {}, {}{}", bytes == 16 ? "cg" : "ca", to, from, bytes, ignore_source);
}

Words emit_cluster_load(Emitter& out, const Instruction& instruction) {
  return load(out, instruction.type, "", "shared::cluster",
              in_workgroup(out, accessed(out, instruction), instruction.operands[2]));
}

void emit_cluster_store(Emitter& out, const Instruction& instruction) {
  const std::vector<Id>& operands = instruction.operands;
  const Address to = in_workgroup(out, accessed(out, instruction), operands[2]);
  if (operands.size() == 4) return store(out, operands[3], "", "shared::cluster", to);
  const ir::Type& type = out[operands[3]].type;
  require(byte_size(type.dtype, type.lanes) >= 4, "a counted store moves at least 4 bytes, got {}", type);
  out.require_version(81);
  const Address barrier = in_workgroup(out, address_of(out, operands[4], operands[5]), operands[2]);
  store(out, operands[3], "", "async.weak.shared::cluster.mbarrier::complete_tx::bytes", to, ", " + to_string(barrier));
}

}  // namespace treadle::ptx
