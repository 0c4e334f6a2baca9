#include "codegen/hip/hip.h"

#include <limits>

#include "base/format.h"
#include "base/log.h"
#include "codegen/cxx/printer.h"
#include "codegen/hip/fragments.h"

namespace treadle::codegen::hip {
namespace {

using ir::Atomic;
using ir::Id;
using ir::Op;

constexpr std::string_view prelude = R"(typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;

template <class To, class From> __device__ inline To bits_as(From x) { return __builtin_bit_cast(To, x); }
__device__ inline f32 float_from_half(u16 x) { return f32(bits_as<_Float16>(x)); }
__device__ inline u16 half_from_float(f32 x) { return bits_as<u16>(_Float16(x)); }
template <class T> __device__ inline T count_ones(T x) { return __popc(x); }
template <class T> __device__ inline T leading_zeros(T x) { return __clz(x); }
__device__ inline f32 fast_exp2(f32 x) { return exp2f(x); }
__device__ inline f32 fast_log2(f32 x) { return log2f(x); }
template <class T> __device__ inline T shuffle(T x, int lane) { return __shfl(x, lane); }
template <class T> __device__ inline T shuffle_xor(T x, int mask) { return __shfl_xor(x, mask); }
template <class T> __device__ inline T compare_exchange(T* at, T expected, T x) { return atomicCAS(at, expected, x); }
__device__ inline void subgroup_barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
})";

std::string_view atomic_function(Atomic operation) {
  switch (operation) {
    case Atomic::add: return "atomicAdd";
    case Atomic::min: return "atomicMin";
    case Atomic::max: return "atomicMax";
    case Atomic::bit_and: return "atomicAnd";
    case Atomic::bit_or: return "atomicOr";
    default: return "atomicExch";
  }
}

class HipPrinter : public cxx::Printer {
 public:
  HipPrinter(const ir::Kernel& traced, const ir::Capabilities& capabilities, MatrixUnit unit)
      : Printer(traced, capabilities, {.name = "HIP", .function = "__device__ inline ", .shared = "__shared__ "}),
        unit_(unit) {}

  std::string run() {
    std::vector<std::string> parameters;
    for (const Id id : kernel().declared(Op::global)) parameters.push_back(declare_global(id));
    for (const Id id : kernel().declared(Op::scalar))
      parameters.push_back(formatted("{} {}", cxx::type_name(kernel()[id].type), body().name(id, "s")));
    body().line("const u32 group_id = blockIdx.x, local_id = threadIdx.x;");
    const std::string& text = statements();
    return formatted("{}{}{}\nextern \"C\" __global__ void __launch_bounds__({}) {}({}) {{\n{}}}\n", prelude,
                     common_definitions(), has_fragments_ ? fragment_definitions(unit_) : "",
                     kernel().launch.workgroup_size, ir::entry_name(kernel().name), join(parameters), text);
  }

 private:
  std::string barrier(bool /*orders_globals*/) const override { return "__syncthreads();"; }
  std::string fence() const override { return "__threadfence();"; }
  std::string atomic_address(Id update) const override { return address(update); }

  std::string atomic(Id update, const std::string& value) const override {
    return formatted("{}({}, {})", atomic_function(kernel()[update].attribute<Atomic>(0)), address(update), value);
  }

  std::string fragment_type(const ir::Type& type) const override {
    return type.role == ir::FragmentRole::accumulator ? "Sums" : "Factor";
  }

  void write_fragment_operation(Id id) override {
    const ir::Instruction& instruction = kernel()[id];
    if (unit_ == MatrixUnit::none) refuse("matrix units");
    has_fragments_ = true;
    const auto operand = [&](size_t position) { return body().operand(id, position).text; };
    switch (instruction.op) {
      case Op::fragment_fill: return body().bind(id, {formatted("filled({})", operand(0))});
      case Op::fragment_store:
        return body().line(formatted("store_sums({}, {}, {});", address(id), operand(2), operand(3)));
      case Op::mma:
        return body().bind(
            id, {formatted("multiply_{}({}, {}, {})", short_name(kernel()[instruction.operands[0]].type.dtype),
                           operand(0), operand(1), operand(2))});
      default: break;
    }
    const bool column_major = instruction.attribute<bool>(0);
    const bool is_sums = instruction.type.role == ir::FragmentRole::accumulator;
    const bool along_depth = column_major == (instruction.type.role == ir::FragmentRole::b);
    body().bind(id, {formatted("{}<{}>({}, {})", is_sums ? "load_sums" : "load_factor",
                               is_sums ? column_major : along_depth, address(id), operand(2))});
  }

  MatrixUnit unit_;
  bool has_fragments_ = false;
};

}  // namespace

MatrixUnit matrix_unit_of(std::string_view architecture) {
  if (architecture == "gfx90a" || architecture.starts_with("gfx94") || architecture == "gfx950")
    return MatrixUnit::mfma;
  if (architecture.starts_with("gfx11")) return MatrixUnit::wmma;
  return architecture.starts_with("gfx120") ? MatrixUnit::wmma_gfx12 : MatrixUnit::none;
}

ir::Capabilities capabilities_of(std::string_view architecture, int wave_width) {
  ir::Capabilities capabilities{.max_workgroup_size = 1024,
                                .max_shared_bytes = 64 << 10,
                                .max_buffers = 256,
                                .max_buffer_bytes = std::numeric_limits<int64_t>::max() / 2,
                                .subgroup_width = wave_width,
                                .float64 = true,
                                .float_atomics = true};
  const MatrixUnit unit = matrix_unit_of(architecture);
  if (unit != MatrixUnit::none && wave_width == wave_width_of(unit))
    capabilities.matrix_shapes = {{16, 16, 16, DType::f16}, {16, 16, 16, DType::bf16}};
  return capabilities;
}

std::string generate(const ir::Kernel& traced, const ir::Capabilities& capabilities, MatrixUnit unit) {
  std::string source = HipPrinter(traced, capabilities, unit).run();
  if (debugging(Debug::source)) log_line(source);
  return source;
}

}  // namespace treadle::codegen::hip
