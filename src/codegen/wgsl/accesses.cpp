#include "codegen/wgsl/accesses.h"

#include <optional>

#include "base/format.h"
#include "ir/legalize/access.h"

namespace treadle::codegen::wgsl {
namespace {

using ir::Atomic;
using ir::Id;
using ir::Op;

/// An index, apart from the constants that are added to it last.
struct Address {
  std::optional<Expression> index;
  int64_t offset = 0;

  std::string vector_in(const Array& array) const { return array.vector_at(index ? &*index : nullptr, offset); }
  std::string element_in(const Array& array, int lane) const {
    return array.element_at(index ? &*index : nullptr, offset + lane);
  }
};

Address address_of(const Body& body, Id access) {
  constexpr int64_t largest_offset = 1 << 24;
  const ir::Kernel& kernel = body.kernel();
  Id id = kernel[access].operands[1];
  if (kernel[id].op == Op::constant) return {std::nullopt, kernel[id].constant().to_integer()};
  // No binding is large enough for an index to need more than 32 bits.
  if (kernel[id].type.dtype == DType::i64) return {Expression{formatted("i32({})", body.value(id).text)}};
  int64_t offset = 0;
  for (; kernel[id].op == Op::add; id = kernel[id].operands[0]) {
    const ir::Instruction& term = kernel[kernel[id].operands[1]];
    if (term.op != Op::constant || std::abs(offset + term.constant().to_integer()) > largest_offset) break;
    offset += term.constant().to_integer();
  }
  return {body.value(id), offset};
}

std::string read(const Array& array, const Address& address, const ir::Type& type) {
  if (array.is_atomic) {
    const std::string bits = formatted("atomicLoad(&{})", address.vector_in(array));
    return is_float(type.dtype) ? formatted("bitcast<f32>({})", bits) : bits;
  }
  if (type.lanes == array.width) return address.vector_in(array);
  std::vector<std::string> elements;
  for (int lane = 0; lane < type.lanes; ++lane) elements.push_back(address.element_in(array, lane));
  return type.lanes == 1 ? elements[0] : formatted("{}({})", type_name(type), join(elements));
}

void write_load(Body& body, Id id, const Array& array) {
  const ir::Kernel& kernel = body.kernel();
  const ir::Type& type = kernel[id].type;
  const std::string loaded = read(array, address_of(body, id), type);
  if (!is_guarded(kernel, kernel[id])) return body.bind(id, {loaded});
  const std::string& name = body.name(id);
  body.line(formatted("var {} = {}();", name, type_name(type)));
  body.line(formatted("if {} {{ {} = {}; }}", body.operand(id, 2).text, name, loaded));
}

std::string store_statements(const Array& array, const Address& address, const Expression& value, int lanes) {
  if (array.is_atomic) {
    return formatted("atomicStore(&{}, {});", address.vector_in(array),
                     is_float(array.dtype) ? formatted("bitcast<u32>({})", value.text) : value.text);
  }
  if (lanes == array.width) return formatted("{} = {};", address.vector_in(array), value.text);
  if (lanes == 1) return formatted("{} = {};", address.element_in(array, 0), value.text);
  return formatted("{0} = {2}.x; {1} = {2}.y;", address.element_in(array, 0), address.element_in(array, 1),
                   value.operand());
}

void write_store(Body& body, Id id, const Array& array) {
  const int lanes = accessed_type(body.kernel(), body.kernel()[id]).lanes;
  const std::string statements = store_statements(array, address_of(body, id), body.operand(id, 3), lanes);
  body.line(is_guarded(body.kernel(), body.kernel()[id])
                ? formatted("if {} {{ {} }}", body.operand(id, 2).text, statements)
                : statements);
}

std::string_view atomic_function(Atomic operation) {
  switch (operation) {
    case Atomic::add: return "atomicAdd";
    case Atomic::min: return "atomicMin";
    case Atomic::max: return "atomicMax";
    case Atomic::bit_and: return "atomicAnd";
    case Atomic::bit_or: return "atomicOr";
    case Atomic::exchange: return "atomicExchange";
    case Atomic::compare_exchange: return "atomicCompareExchangeWeak";
  }
  return {};
}

void write_atomic(Body& body, Id id, const Array& array) {
  const auto operation = body.kernel()[id].attribute<Atomic>(0);
  const std::string call = formatted("{}(&{}", atomic_function(operation), address_of(body, id).vector_in(array));
  const std::string& value = body.operand(id, 2).text;
  if (operation != Atomic::compare_exchange) return body.bind(id, {formatted("{}, {})", call, value)});
  // WGSL's exchange may fail even though the values match.
  const Expression& expected = body.operand(id, 3);
  const std::string& name = body.name(id);
  body.line(formatted("var {}: {};", name, type_name({array.dtype})));
  body.line("loop {");
  body.line(formatted("let attempt = {}, {}, {});", call, expected.text, value));
  body.line(formatted("{} = attempt.old_value;", name));
  body.line(formatted("if attempt.exchanged || {} != {} {{ break; }}", name, expected.operand()));
  body.line("}");
}

}  // namespace

void write_access(Body& body, Id id, const Array& array) {
  switch (body.kernel()[id].op) {
    case Op::load: return write_load(body, id, array);
    case Op::store: return write_store(body, id, array);
    default: return write_atomic(body, id, array);
  }
}

}  // namespace treadle::codegen::wgsl
