#include "kernels/matmul/matmul.h"

#include <algorithm>

#include "kernels/gemm/unstaged.h"
#include "kernels/pointwise/pointwise.h"
#include "kernels/problem_key.h"
#include "kernels/reduce/reduce.h"

namespace treadle::kernels {
namespace {

/// `a`, or `b` with its last two axes swapped, so that both end in (outer, depth).
struct Side {
  const Input& input;
  size_t outer_axis;
  size_t depth_axis;

  static Side a(const MatmulProblem& problem) {
    return {problem.a, problem.a.shape.size() - 2, problem.a.shape.size() - 1};
  }
  static Side b(const MatmulProblem& problem) {
    return {problem.b, problem.b.shape.size() - 1, problem.b.shape.size() - 2};
  }

  Coordinates at(const Index& batch, const Index& outer, const Index& depth) const {
    Coordinates position = sym::unflatten(batch, std::span(input.shape).first(input.shape.size() - 2));
    position.resize(input.shape.size());
    position[outer_axis] = outer;
    position[depth_axis] = depth;
    return position;
  }

  bool runs_along_depth() const {
    return input.strided ? input.strided->strides[outer_axis] != 1 : input.order.back() != static_cast<int>(outer_axis);
  }

  /// Only 16-bit types can be transposed as they are multiplied.
  bool is_copied_along_depth() const { return input.constant || runs_along_depth() || bit_width(input.dtype) != 16; }
  int line_alignment() const { return gemm::line_alignment(input, depth_axis, is_copied_along_depth()); }

  /// Whether whole runs of 16 bytes can be read along `axis`.
  bool has_runs_along(size_t axis) const {
    return input.strided && input.strided->is_aligned_along(axis, gemm::run_length(input.dtype));
  }

  Strided packed(Recipe& recipe, bool along_depth) const {
    AxisOrder order = sym::row_major_order(input.shape.size());
    if (along_depth == (depth_axis < outer_axis)) std::swap(order[outer_axis], order[depth_axis]);
    return arranged(recipe, input, order, gemm::run_length(input.dtype));
  }
};

gemm::Source read_in_place(Recipe& recipe, const Side& side) {
  // A prologue would be computed again for every tile that reads it.
  const Input input = stored(recipe, side.input);
  return {side.runs_along_depth(),
          [=](const Builder& k, const Index& batch, const Index& outer, const Index& depth, const Condition& guard) {
            return input.load(k, side.at(batch, outer, depth), guard);
          }};
}

gemm::Source read_in_runs(Recipe& recipe, const Side& side) {
  const bool along_depth = side.input.constant || side.runs_along_depth();
  const size_t axis = along_depth ? side.depth_axis : side.outer_axis;
  const bool usable =
      side.has_runs_along(axis) && is_multiple(side.input.shape[axis], gemm::run_length(side.input.dtype));
  const Strided strided = usable ? *side.input.strided : side.packed(recipe, along_depth);
  return gemm::Source::in_memory(strided.memory, along_depth,
                                 [=](const Index& batch, const Index& outer, const Index& depth) {
                                   return gemm::Source::Address{strided.index(side.at(batch, outer, depth)), true};
                                 });
}

gemm::TensorSource read_by_tensor_copies(Recipe& recipe, const Side& side) {
  return gemm::tensor_source(recipe, side.input, side.depth_axis, side.is_copied_along_depth());
}

gemm::Source as_picked(const MatmulProblem& problem, const gemm::Source& b) {
  if (!problem.picks) return b;
  return {b.along_depth, [&problem, b](const Builder& k, const Index& batch, const Index& outer, const Index& depth,
                                       const Condition& guard) {
            return b.load(k, problem.matrix_of_b(k, batch), outer, depth, guard);
          }};
}

gemm::Problem in_runs(Recipe& recipe, const MatmulProblem& problem) {
  return {problem.sizes(), read_in_runs(recipe, Side::a(problem)),
          as_picked(problem, read_in_runs(recipe, Side::b(problem))), problem.store()};
}

/// Every output is a reduction of its own, which streams a large operand at full speed when the other is a vector.
void build_dot(Recipe& recipe, const MatmulProblem& problem, const Config&) {
  const gemm::Sizes sizes = problem.sizes();
  const gemm::Source a = read_in_place(recipe, Side::a(problem));
  const gemm::Source b = as_picked(
      problem, problem.b.constant ? read_in_runs(recipe, Side::b(problem)) : read_in_place(recipe, Side::b(problem)));
  const Shape outputs{sizes.batch, sizes.m, sizes.n};
  ReduceProblem sums{sym::product(outputs), sizes.k, sizes.n == 1 ? a.along_depth : b.along_depth, sizes.dtype};
  sums.stages.push_back({Reducer::sum, compute_type(sizes.dtype),
                         [&](const Builder& k, const Index& output, const Index& depth, auto, const Condition& guard) {
                           const Coordinates at = sym::unflatten(output, outputs);
                           return a.load(k, at[0], at[1], depth, guard) * b.load(k, at[0], at[2], depth, guard);
                         }});
  sums.store_row = [&](const Builder& k, const Index& output, ReduceProblem::Results results, const Condition& guard) {
    const Coordinates at = sym::unflatten(output, outputs);
    problem.store()(k, at[0], at[1], at[2], results[0], guard);
  };
  reduce(recipe, sums);
}

const Variant<MatmulProblem> dot_matmul{
    .name = "dot",
    .applies = [](const MatmulProblem&, const Capabilities&) -> Condition { return true; },
    .preferred = [](const MatmulProblem& problem, const Capabilities& capabilities) -> Condition {
      const gemm::Sizes sizes = problem.sizes();
      // Without matrix units, a tiny product is over before a tiled one has filled its pipeline.
      const bool has_runs = (sizes.k >= 32).always() && (problem.b.constant || Side::b(problem).runs_along_depth());
      const bool is_tiny = capabilities.matrix_shapes.empty() && !capabilities.simd_loops && has_runs &&
                           (sizes.batch * sizes.m * sizes.n * sizes.k <= 1 << 20).always();
      return is_tiny || (sizes.m <= 1).always() || (sizes.n <= 1).always() || (sizes.m * sizes.n <= 64).always() ||
             sizes.k == 0;
    },
    .build = build_dot,
};

const Variant<MatmulProblem> warpgroup_matmul{
    .name = "wgmma",
    .applies =
        [](const MatmulProblem& problem, const Capabilities& capabilities) {
          return gemm::has_warpgroup_product(problem.sizes(), capabilities) && problem.sizes().k > 0;
        },
    .configurations =
        [](const MatmulProblem& problem, const Capabilities& capabilities, sym::Hints& hints) {
          return gemm::warpgroup_configurations(problem.sizes(),
                                                {Side::a(problem).line_alignment(), Side::b(problem).line_alignment()},
                                                capabilities, hints);
        },
    .build =
        [](Recipe& recipe, const MatmulProblem& problem, const Config& config) {
          gemm::build_warpgroup(recipe,
                                {problem.sizes(), read_by_tensor_copies(recipe, Side::a(problem)),
                                 read_by_tensor_copies(recipe, Side::b(problem)), problem.store(),
                                 std::bind_front(&MatmulProblem::matrix_of_b, &problem)},
                                config);
        },
};

const Variant<MatmulProblem> unstaged_matmul{
    .name = "unstaged",
    .applies = [](const MatmulProblem& problem, const Capabilities& capabilities) -> Condition {
      return gemm::UnstagedSchedule::runs_on(capabilities, problem.a.dtype);
    },
    .preferred =
        [](const MatmulProblem& problem, const Capabilities& capabilities) {
          const auto reads_runs = [](const Side& side) { return side.input.constant || side.runs_along_depth(); };
          return (reads_runs(Side::a(problem)) && reads_runs(Side::b(problem)) && !problem.picks) &&
                 gemm::suits_unstaged(problem.sizes(), capabilities);
        },
    .configurations =
        [](const MatmulProblem& problem, const Capabilities& capabilities, sym::Hints& hints) {
          return gemm::unstaged_configurations(problem.sizes(), capabilities, hints);
        },
    .build = [](Recipe& recipe, const MatmulProblem& problem,
                const Config& config) { gemm::build_unstaged(recipe, in_runs(recipe, problem), config); },
};

const Variant<MatmulProblem> mma_matmul{
    .name = "mma",
    .applies = [](const MatmulProblem& problem, const Capabilities& capabilities) -> Condition {
      return gemm::matrix_shape_for(problem.sizes(), capabilities).has_value();
    },
    .configurations = [](const MatmulProblem& problem, const Capabilities& capabilities,
                         sym::Hints& hints) { return gemm::mma_configurations(problem.sizes(), capabilities, hints); },
    .build = [](Recipe& recipe, const MatmulProblem& problem,
                const Config& config) { gemm::build_mma(recipe, in_runs(recipe, problem), config); },
};

const Variant<MatmulProblem> plain_matmul{
    .name = "plain",
    .applies = [](const MatmulProblem&, const Capabilities&) -> Condition { return true; },
    .configurations =
        [](const MatmulProblem& problem, const Capabilities& capabilities, sym::Hints& hints) {
          return gemm::plain_configurations(problem.sizes(), capabilities, hints);
        },
    .build =
        [](Recipe& recipe, const MatmulProblem& problem, const Config& config) {
          gemm::build_plain(recipe,
                            {problem.sizes(), read_in_place(recipe, Side::a(problem)),
                             as_picked(problem, read_in_place(recipe, Side::b(problem))), problem.store()},
                            config);
        },
};

}  // namespace

gemm::Sizes MatmulProblem::sizes() const {
  return {sym::product(batch_shape()), c.shape.end()[-2], c.shape.back(), a.shape.back(), a.dtype, tf32};
}

Coordinates MatmulProblem::at(const Index& batch, const Index& row, const Index& column) const {
  Coordinates position = sym::unflatten(batch, batch_shape());
  position.insert(position.end(), {row, column});
  return position;
}

gemm::Store MatmulProblem::store() const {
  return [this](const Builder& k, const Index& batch, const Index& m, const Index& n, const Value& value,
                const Condition& guard) { c.store(k, at(batch, m, n), value, guard); };
}

Index MatmulProblem::matrix_of_b(const Builder& k, const Index& batch) const {
  if (!picks) return batch;
  // Tiles may overhang the batch.
  const Value pick = picks->load(k, {min(batch, a.shape[0] - 1)}, true);
  return k.index(clamp(pick, 0, b.shape[0] - 1), b.shape[0]);
}

void matmul(Recipe& recipe, const MatmulProblem& problem) {
  const gemm::Sizes sizes = problem.sizes();
  const runtime::ProblemKey key{
      formatted("{} {} {}{}{}", key_part(problem.a, problem.tf32), key_part(problem.b), key_part(problem.c),
                problem.picks ? " picked" : "", problem.codes ? " from f8" : ""),
      {{"batch", sizes.batch}, {"m", sizes.m}, {"n", sizes.n}, {"k", sizes.k}}};
  build_best(recipe, "matmul", problem,
             {&simd_matmul, &simd_int8_matmul, &dot_matmul, &float8_matmul, &warpgroup_matmul, &unstaged_matmul,
              &mma_matmul, &plain_matmul},
             key);
}

}  // namespace treadle::kernels
