#pragma once

#include "kernels/family.h"

namespace treadle::kernels {

enum class Reducer : uint8_t { sum, product, min, max };

/// The value that leaves a reduction unchanged, and the step that reduces. On booleans, min is "all" and max is "any".
Value identity(const Builder& k, Reducer reducer, DType dtype);
Value combine(Reducer reducer, const Value& a, const Value& b);

/// Reduces across each aligned run of `team` neighbouring invocations, a power of two, and gives all of them the
/// result. Every invocation of the workgroup must call it.
Value reduce_across(const Builder& k, Reducer reducer, const Value& value, int team);

/// Reductions over the same rows, each of which may use the results of those before: softmax and the norms are such.
struct ReduceProblem {
  using Results = std::span<const Value>;

  struct Stage {
    Reducer reducer;
    DType dtype;  ///< A compute type.
    /// Its value does not matter where `guard` fails.
    std::function<Value(const Builder& k, const Index& row, const Index& column, Results earlier,
                        const Condition& guard)>
        element;
  };

  Index rows;
  Index columns;
  bool columns_adjacent = true;  ///< Whether memory runs along a row, or else across the rows.
  DType memory_dtype = DType::f32;
  std::vector<Stage> stages;

  /// Each is called once for each row, or each element, if it is set.
  std::function<void(const Builder& k, const Index& row, Results results, const Condition& guard)> store_row;
  std::function<void(const Builder& k, const Index& row, const Index& column, Results results, const Condition& guard)>
      store_element;
};

void reduce(Recipe& recipe, const ReduceProblem& problem);

extern const Variant<ReduceProblem> split_reduce;
extern const Variant<ReduceProblem> simd_reduce;
extern const Variant<ReduceProblem> team_reduce;
extern const Variant<ReduceProblem> serial_reduce;

}  // namespace treadle::kernels
