#include "codegen/cxx/printer.h"

#include "base/error.h"
#include "base/math.h"
#include "ir/legalize/access.h"
#include "ir/legalize/legalize.h"
#include "ir/passes/passes.h"
#include "symbolic/analysis.h"

namespace treadle::codegen::cxx {
namespace {

using ir::Id;
using ir::MemoryOrder;
using ir::Op;

constexpr int array_alignment = 16;

constexpr std::string_view common_templates = R"(
template <class T, int N> struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N & -(sizeof(T) * N) : 16) Vector {{ T at[N]; }};
template <class T, class... E> {0}Vector<T, sizeof...(E)> vector_of(E... elements) {{ return {{{{T(elements)...}}}}; }}
template <class T> {0}T lesser(T a, T b) {{ return a < b ? a : b; }}
template <class T> {0}T greater(T a, T b) {{ return a > b ? a : b; }}
)";

ir::Kernel prepare(const ir::Kernel& traced, const ir::Capabilities& capabilities) {
  return ir::legalize_with_narrow_types(
      ir::lower(traced, capabilities), capabilities,
      {.small_integers = true, .float16 = true, .int64 = true, .exact_division = true});
}

}  // namespace

Printer::Printer(const ir::Kernel& traced, const ir::Capabilities& capabilities, const Language& language)
    : language_(language),
      kernel_(prepare(traced, capabilities)),
      storage_barriers_(find_storage_barriers(kernel_)),
      body_(kernel_, [this](const ir::Type& type) { return "const " + name_of(type); }) {}

std::string Printer::common_definitions() const { return formatted(common_templates, language_.function); }

std::string Printer::declare_global(Id global) {
  return formatted("{}{}{}* __restrict {}", kernel_[global].attribute<bool>(1) ? "" : "const ", language_.in_global,
                   type_name(kernel_[global].type), body_.name(global, "buffer"));
}

const std::string& Printer::statements() {
  for (const Id id : kernel_.declarations) {
    const Op op = kernel_[id].op;
    if (op == Op::shared || op == Op::local) declare_array(id);
    if (op == Op::variable) body_.line(formatted("{} {};", name_of(kernel_[id].type), body_.name(id, "r")));
  }
  write_block(kernel_.body);
  return body_.text();
}

/// An array of whole vectors is aligned, whatever attributes the language has.
void Printer::declare_array(Id memory) {
  const ir::Instruction& array = kernel_[memory];
  const bool is_shared = array.op == Op::shared;
  const int lanes = array_alignment / byte_width(array.type.dtype);
  const std::string& name = body_.name(memory, is_shared ? "tile" : "table");
  body_.line(formatted("{}{} {}_vectors[{}];", is_shared ? language_.shared : "",
                       type_name(ir::Type::vector(array.type.dtype, lanes)), name,
                       std::max<int64_t>(1, ceil_div(sym::constant_of(array.expr), lanes))));
  body_.line(formatted("{0}{1}* const {2} = ({0}{1}*){2}_vectors;",
                       is_shared ? language_.in_shared : language_.in_local, type_name(array.type), name));
}

std::string Printer::address(Id access) const {
  return infix(body_.operand(access, 0), "+", body_.operand(access, 1)).text;
}

std::string Printer::address_as(Id access, std::string_view type) const {
  const Op memory = kernel_[kernel_[access].operands[0]].op;
  const std::string_view space = memory == Op::global   ? language_.in_global
                                 : memory == Op::shared ? language_.in_shared
                                                        : language_.in_local;
  return formatted("({}{}*)({})", space, type, address(access));
}

void Printer::refuse(std::string_view what) const {
  fail<Unsupported>("kernel {} uses {}, which {} lacks; ask the device's capabilities first", kernel_.name, what,
                    language_.name);
}

void Printer::write_block(const ir::Block& block) {
  for (const Id id : block) write(id);
}

void Printer::write(Id id) {
  const ir::Instruction& instruction = kernel_[id];
  const auto operand = [&](size_t position) { return body_.operand(id, position).text; };
  switch (instruction.op) {
    case Op::constant: return body_.alias(id, literal(instruction.constant()));
    case Op::workgroup_index: return body_.bind(id, {"group_id"});
    case Op::local_index: return body_.bind(id, {"local_id"});
    case Op::get: return body_.bind(id, body_.operand(id, 0));
    case Op::set: return body_.line(formatted("{} = {};", operand(0), operand(1)));
    case Op::load: return write_load(id);
    case Op::store: return write_store(id);
    case Op::atomic: return write_atomic(id);
    case Op::if_else: return write_branch(id);
    case Op::loop: return write_loop(id);
    case Op::repeat: return write_nested("for (;;) {", instruction.blocks[0]);
    case Op::break_if: return body_.line(formatted("if ({}) break;", operand(0)));
    case Op::barrier: return body_.line(barrier(storage_barriers_.contains(id)));
    case Op::subgroup_barrier: return body_.line("subgroup_barrier();");
    case Op::shuffle: return body_.bind(id, {formatted("shuffle({}, {})", operand(0), operand(1))});
    case Op::shuffle_xor:
      return body_.bind(id, {formatted("shuffle_xor({}, {})", operand(0), instruction.attribute(0))});
    case Op::fragment_fill:
    case Op::fragment_load:
    case Op::fragment_store:
    case Op::mma: return write_fragment_operation(id);
    case Op::await_inputs: return;
    default: return write_pure(id);
  }
}

void Printer::write_pure(Id id) {
  const ir::Instruction& instruction = kernel_[id];
  if (!is_pure(instruction.op)) refuse(to_string(instruction.op));
  if (instruction.type.is_fragment() || kernel_[instruction.operands[0]].type.is_fragment())
    refuse("a known layout of fragments");
  std::vector<Expression> operands;
  for (const Id operand : instruction.operands) operands.push_back(body_.value(operand));
  body_.define(id, spell(kernel_, instruction, operands));
}

void Printer::write_nested(std::string_view head, const ir::Block& block) {
  body_.line(head);
  write_block(block);
  body_.line("}");
}

void Printer::write_branch(Id id) {
  const std::vector<ir::Block>& blocks = kernel_[id].blocks;
  const std::string head = formatted("if ({}) {{", body_.operand(id, 0).text);
  if (blocks[1].empty()) return write_nested(head, blocks[0]);
  body_.line(head);
  write_block(blocks[0]);
  write_nested("} else {", blocks[1]);
}

void Printer::write_loop(Id id) {
  write_nested(formatted("for ({0} {1} = 0; {1} < {2}; ++{1}) {{", type_name(kernel_[id].type), body_.name(id, "n"),
                         body_.operand(id, 0).operand()),
               kernel_[id].blocks[0]);
}

std::string Printer::accessed(Id access) const {
  const ir::Type& type = accessed_type(kernel_, kernel_[access]);
  const bool is_ordered = is_atomic_access(kernel_[access]);
  if (is_ordered && type.lanes > 1) refuse("an ordered access of a vector");
  if (is_ordered || type.lanes > 1) return "*" + address_as(access, (is_ordered ? "volatile " : "") + type_name(type));
  return formatted("{}[{}]", body_.operand(access, 0).text, body_.operand(access, 1).text);
}

void Printer::write_load(Id id) {
  if (is_guarded(kernel_, kernel_[id])) {
    const std::string& name = body_.name(id);
    body_.line(formatted("{} {} = {{}};", type_name(kernel_[id].type), name));
    body_.line(formatted("if ({}) {} = {};", body_.operand(id, 2).text, name, accessed(id)));
  } else {
    body_.bind(id, {accessed(id)});
  }
  if (kernel_[id].attribute<MemoryOrder>(0) == MemoryOrder::acquire) body_.line(fence());
}

void Printer::write_store(Id id) {
  if (kernel_[id].attribute<MemoryOrder>(0) == MemoryOrder::release) body_.line(fence());
  const std::string guard = is_guarded(kernel_, kernel_[id]) ? formatted("if ({}) ", body_.operand(id, 2).text) : "";
  body_.line(formatted("{}{} = {};", guard, accessed(id), body_.operand(id, 3).text));
}

void Printer::write_atomic(Id id) {
  if (kernel_[kernel_[id].operands[0]].op == Op::local) refuse("an atomic on a private array");
  const std::string& value = body_.operand(id, 2).text;
  if (kernel_[id].attribute<ir::Atomic>(0) != ir::Atomic::compare_exchange) return body_.bind(id, {atomic(id, value)});
  body_.bind(id, {formatted("compare_exchange({}, {}, {})", atomic_address(id), body_.operand(id, 3).text, value)});
}

}  // namespace treadle::codegen::cxx
