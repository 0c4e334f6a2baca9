#include "codegen/metal/metal.h"

#include "base/error.h"
#include "base/log.h"
#include "codegen/cxx/printer.h"

namespace treadle::codegen::metal {
namespace {

using ir::Atomic;
using ir::Id;
using ir::Op;

constexpr int buffer_slots = 31;

constexpr std::string_view metal_prelude = R"(#include <metal_stdlib>
#pragma STDC FP_CONTRACT OFF
using namespace metal;

typedef char i8;
typedef uchar u8;
typedef short i16;
typedef ushort u16;
typedef int i32;
typedef uint u32;
typedef long i64;
typedef ulong u64;
typedef float f32;

template <class To, class From> inline To bits_as(From x) { return as_type<To>(x); }
inline f32 float_from_half(u16 x) { return f32(as_type<half>(x)); }
inline u16 half_from_float(f32 x) { return as_type<u16>(half(x)); }
template <class T> inline T count_ones(T x) { return popcount(x); }
template <class T> inline T leading_zeros(T x) { return clz(x); }
inline f32 fast_exp2(f32 x) { return exp2(x); }
inline f32 fast_log2(f32 x) { return log2(x); }
template <class T> inline T shuffle(T x, ushort lane) { return simd_shuffle(x, lane); }
template <class T> inline T shuffle_xor(T x, ushort mask) { return simd_shuffle_xor(x, mask); }
inline void subgroup_barrier() { simdgroup_barrier(mem_flags::mem_threadgroup); }
template <class Pointer, class T> inline T compare_exchange(Pointer at, T expected, T x) {
  T seen = expected;
  while (!atomic_compare_exchange_weak_explicit(at, &seen, x, memory_order_relaxed, memory_order_relaxed) && seen == expected) {}
  return seen;
})";

std::string_view atomic_name(Atomic operation) {
  switch (operation) {
    case Atomic::add: return "fetch_add";
    case Atomic::min: return "fetch_min";
    case Atomic::max: return "fetch_max";
    case Atomic::bit_and: return "fetch_and";
    case Atomic::bit_or: return "fetch_or";
    default: return "exchange";
  }
}

std::string_view element_name(DType dtype) {
  return dtype == DType::f16 ? "half" : dtype == DType::bf16 ? "bfloat" : "float";
}

class MetalPrinter : public cxx::Printer {
 public:
  MetalPrinter(const ir::Kernel& traced, const ir::Capabilities& capabilities)
      : Printer(traced, capabilities,
                {.name = "Metal",
                 .function = "inline ",
                 .shared = "threadgroup ",
                 .in_global = "device ",
                 .in_shared = "threadgroup ",
                 .in_local = "thread "}) {}

  std::string run() {
    std::vector<std::string> parameters;
    for (const Id id : kernel().declared(Op::global))
      parameters.push_back(formatted("{} [[buffer({})]]", declare_global(id), parameters.size()));
    require<Unsupported>(parameters.size() < buffer_slots, "kernel {} has {} buffers, but Metal binds {}",
                         kernel().name, parameters.size(), buffer_slots - 1);
    const std::vector<Id> scalars = kernel().declared(Op::scalar);
    if (!scalars.empty()) parameters.push_back(formatted("constant u64* scalars [[buffer({})]]", parameters.size()));
    for (size_t i = 0; i < scalars.size(); ++i) {
      const ir::Type& type = kernel()[scalars[i]].type;
      body().bind(scalars[i],
                  {formatted("bits_as<{}>(u{}(scalars[{}]))", cxx::type_name(type), bit_width(type.dtype), i)});
    }
    parameters.emplace_back("uint group_id [[threadgroup_position_in_grid]]");
    parameters.emplace_back("uint local_id [[thread_position_in_threadgroup]]");
    return formatted("{}{}\n[[max_total_threads_per_threadgroup({})]]\nkernel void {}(\n    {}) {{\n{}}}\n",
                     metal_prelude, common_definitions(), kernel().launch.workgroup_size, ir::entry_name(kernel().name),
                     join(parameters, ",\n    "), statements());
  }

 private:
  std::string barrier(bool orders_globals) const override {
    return formatted("threadgroup_barrier(mem_flags::mem_threadgroup{});",
                     orders_globals ? " | mem_flags::mem_device" : "");
  }

  std::string fence() const override { refuse("an acquire or release access"); }

  std::string atomic_address(Id update) const override {
    return address_as(update, kernel()[update].type.dtype == DType::i32 ? "atomic_int" : "atomic_uint");
  }

  std::string atomic(Id update, const std::string& value) const override {
    return formatted("atomic_{}_explicit({}, {}, memory_order_relaxed)",
                     atomic_name(kernel()[update].attribute<Atomic>(0)), atomic_address(update), value);
  }

  std::string fragment_type(const ir::Type& type) const override {
    return formatted("simdgroup_matrix<{}, 8, 8>", element_name(type.dtype));
  }

  void write_fragment_operation(Id id) override {
    const ir::Instruction& instruction = kernel()[id];
    const auto operand = [&](size_t position) { return body().operand(id, position).text; };
    if (instruction.op == Op::fragment_fill)
      return body().bind(id, {formatted("make_filled_simdgroup_matrix<float, 8, 8>({})", operand(0))});
    if (instruction.op == Op::fragment_store)
      return body().line(formatted("simdgroup_store({}, {}, {});", operand(3), address(id), operand(2)));
    const std::string& name = body().name(id);
    body().line(formatted("{} {};", fragment_type(instruction.type), name));
    body().line(instruction.op == Op::mma ? formatted("simdgroup_multiply_accumulate({}, {}, {}, {});", name,
                                                      operand(0), operand(1), operand(2))
                                          : formatted("simdgroup_load({}, {}, {}, ulong2(0, 0), {});", name,
                                                      address_as(id, element_name(instruction.type.dtype)), operand(2),
                                                      instruction.attribute<bool>(0)));
  }
};

}  // namespace

ir::Capabilities apple_capabilities() {
  return {.max_workgroup_size = 1024,
          .max_shared_bytes = 32 << 10,
          .max_buffers = buffer_slots - 1,
          .subgroup_width = 32,
          .matrix_shapes = {{8, 8, 8, DType::f16}, {8, 8, 8, DType::bf16}}};
}

std::string generate(const ir::Kernel& traced, const ir::Capabilities& capabilities) {
  std::string source = MetalPrinter(traced, capabilities).run();
  if (debugging(Debug::source)) log_line(source);
  return source;
}

}  // namespace treadle::codegen::metal
