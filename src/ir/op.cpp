#include "ir/op.h"

namespace treadle::ir {

std::string_view to_string(Op op) {
  switch (op) {
    case Op::global: return "global";
    case Op::shared: return "shared";
    case Op::local: return "local";
    case Op::variable: return "variable";
    case Op::scalar: return "scalar";
    case Op::tensor_map: return "tensor_map";
    case Op::constant: return "constant";
    case Op::workgroup_index: return "workgroup_index";
    case Op::local_index: return "local_index";
    case Op::index: return "index";
    case Op::bind: return "bind";
    case Op::negate: return "negate";
    case Op::abs: return "abs";
    case Op::bit_not: return "bit_not";
    case Op::floor: return "floor";
    case Op::ceil: return "ceil";
    case Op::trunc: return "trunc";
    case Op::round: return "round";
    case Op::sqrt: return "sqrt";
    case Op::is_nan: return "is_nan";
    case Op::popcount: return "popcount";
    case Op::leading_zeros: return "leading_zeros";
    case Op::fast_exp2: return "fast_exp2";
    case Op::fast_log2: return "fast_log2";
    case Op::fast_reciprocal: return "fast_reciprocal";
    case Op::exp: return "exp";
    case Op::log: return "log";
    case Op::sin: return "sin";
    case Op::cos: return "cos";
    case Op::tanh: return "tanh";
    case Op::erf: return "erf";
    case Op::pow: return "pow";
    case Op::add: return "add";
    case Op::subtract: return "subtract";
    case Op::multiply: return "multiply";
    case Op::divide: return "divide";
    case Op::remainder: return "remainder";
    case Op::multiply_high: return "multiply_high";
    case Op::min: return "min";
    case Op::max: return "max";
    case Op::bit_and: return "bit_and";
    case Op::bit_or: return "bit_or";
    case Op::bit_xor: return "bit_xor";
    case Op::shift_left: return "shift_left";
    case Op::shift_right: return "shift_right";
    case Op::equal: return "equal";
    case Op::not_equal: return "not_equal";
    case Op::less: return "less";
    case Op::less_equal: return "less_equal";
    case Op::fma: return "fma";
    case Op::select: return "select";
    case Op::cast: return "cast";
    case Op::bitcast: return "bitcast";
    case Op::vector: return "vector";
    case Op::extract: return "extract";
    case Op::get: return "get";
    case Op::set: return "set";
    case Op::load: return "load";
    case Op::store: return "store";
    case Op::atomic: return "atomic";
    case Op::if_else: return "if_else";
    case Op::loop: return "loop";
    case Op::repeat: return "repeat";
    case Op::break_if: return "break_if";
    case Op::barrier: return "barrier";
    case Op::subgroup_barrier: return "subgroup_barrier";
    case Op::shuffle: return "shuffle";
    case Op::shuffle_xor: return "shuffle_xor";
    case Op::fragment_fill: return "fragment_fill";
    case Op::fragment_load: return "fragment_load";
    case Op::fragment_store: return "fragment_store";
    case Op::mma: return "mma";
    case Op::copy_async: return "copy_async";
    case Op::copy_commit: return "copy_commit";
    case Op::copy_wait: return "copy_wait";
    case Op::await_inputs: return "await_inputs";
    case Op::mbarrier_init: return "mbarrier_init";
    case Op::mbarrier_arrive: return "mbarrier_arrive";
    case Op::mbarrier_expect: return "mbarrier_expect";
    case Op::mbarrier_wait: return "mbarrier_wait";
    case Op::tensor_load: return "tensor_load";
    case Op::tensor_store: return "tensor_store";
    case Op::tensor_store_commit: return "tensor_store_commit";
    case Op::tensor_store_wait: return "tensor_store_wait";
    case Op::tensor_map_prefetch: return "tensor_map_prefetch";
    case Op::async_fence: return "async_fence";
    case Op::warpgroup_fence: return "warpgroup_fence";
    case Op::warpgroup_mma: return "warpgroup_mma";
    case Op::warpgroup_commit: return "warpgroup_commit";
    case Op::warpgroup_wait: return "warpgroup_wait";
    case Op::set_registers: return "set_registers";
    case Op::partial_barrier: return "partial_barrier";
    case Op::cluster_barrier: return "cluster_barrier";
    case Op::cluster_load: return "cluster_load";
    case Op::cluster_store: return "cluster_store";
    case Op::reduce_lanes: return "reduce_lanes";
    case Op::dot: return "dot";
  }
  return {};
}

bool has_effect(Op op) {
  switch (op) {
    case Op::bind:
    case Op::get:
    case Op::load:
    case Op::shuffle:
    case Op::shuffle_xor:
    case Op::fragment_fill:
    case Op::fragment_load:
    case Op::mma:
    case Op::reduce_lanes:
    case Op::dot:
    case Op::cluster_load: return false;
    default: return !is_pure(op) && !is_declaration(op);
  }
}

}  // namespace treadle::ir
