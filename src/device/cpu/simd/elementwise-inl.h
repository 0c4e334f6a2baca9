// Turns a function of single values into a routine. It is read once for each target.
#if defined(TREADLE_SIMD_ELEMENTWISE) == defined(HWY_TARGET_TOGGLE)
#ifdef TREADLE_SIMD_ELEMENTWISE
#undef TREADLE_SIMD_ELEMENTWISE
#else
#define TREADLE_SIMD_ELEMENTWISE
#endif

HWY_BEFORE_NAMESPACE();
namespace treadle::device::cpu::HWY_NAMESPACE {

/// How a register holds a type.
template <class T>
using Held = std::conditional_t<std::is_same_v<T, bool>, uint32_t, T>;

template <class Function, class Result, class... Arguments>
HWY_INLINE void apply_to_chunk(Result* results, const Arguments*... arguments) {
#pragma omp simd
  for (int lane = 0; lane < chunk_lanes; ++lane) results[lane] = Function{}(arguments[lane]...);
}

template <class Function, class... Arguments, size_t... positions>
HWY_INLINE void apply_to_chunks(const Step* step, std::byte* frame, std::index_sequence<positions...> /*unused*/) {
  using Result = Held<std::invoke_result_t<Function, Arguments...>>;
  const std::array<size_t, sizeof...(Arguments)> strides{step->operands[positions].stride...};
  std::array<const std::byte*, sizeof...(Arguments)> inputs{frame + step->operands[positions].offset...};
  Result* results = result_of<Result>(step, frame);
  const Result* end = results + step->chunks * chunk_lanes;
  do {
    apply_to_chunk<Function>(results, reinterpret_cast<const Arguments*>(inputs[positions])...);
    ((inputs[positions] += strides[positions]), ...);
    results += chunk_lanes;
  } while (results != end);
}

template <class Function, class... Arguments>
HWY_FLATTEN const Step* apply(const Step* step, std::byte* frame) {
  apply_to_chunks<Function, Arguments...>(step, frame, std::index_sequence_for<Arguments...>());
  return step + 1;
}

template <class Function, class Result, class... Arguments>
Routine elementwise(Result (Function::* /*unused*/)(Arguments...) const) {
  return apply<Function, Arguments...>;
}

/// `Function` is a lambda without captures or branches that the compiler could not turn into selections.
template <class Function>
Routine elementwise(Function /*unused*/) {
  return elementwise(&Function::operator());
}

/// These give NaN if either operand is NaN.
template <class T>
T least(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(a) ? a : a < b ? a : b;
  return a < b ? a : b;
}

template <class T>
T greatest(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(a) ? a : a > b ? a : b;
  return a > b ? a : b;
}

}  // namespace treadle::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
