// Matmul of 8-bit floats, on the matrix units that take them.
#include <algorithm>

#include "kernels/matmul/matmul.h"

namespace treadle::kernels {
namespace {

gemm::Sizes coded_sizes(const MatmulProblem& problem, const Float8Input& operand) {
  gemm::Sizes sizes = problem.sizes();
  sizes.dtype = operand.format;
  return sizes;
}

void build_float8(Recipe& recipe, const MatmulProblem& problem, const Config& config) {
  const auto source = [&](const Float8Input& operand, size_t depth_from_end) {
    gemm::TensorSource bytes =
        gemm::tensor_source(recipe, operand.bytes, operand.bytes.shape.size() - depth_from_end, true);
    bytes.codes = operand.format;
    return bytes;
  };
  const auto& [a, b] = problem.codes.value();
  gemm::build_warpgroup(recipe, {coded_sizes(problem, a), source(a, 1), source(b, 2), problem.store()}, config);
}

}  // namespace

Input Float8Input::decoded(const Input& table) const {
  return {.dtype = DType::f16,
          .shape = bytes.shape,
          .order = bytes.order,
          .constant = bytes.constant,
          .load = [table, load = bytes.load](const Builder& k, const Coordinates& at, const Condition& guard) {
            return table.load(k, {k.index(load(k, at, guard), 256)}, true);
          }};
}

const Variant<MatmulProblem> float8_matmul{
    .name = "wgmma_f8",
    .applies = [](const MatmulProblem& problem, const Capabilities& capabilities) -> Condition {
      const auto is_taken = [&](const Float8Input& operand) {
        return gemm::has_warpgroup_product(coded_sizes(problem, operand), capabilities);
      };
      return (problem.codes && std::ranges::all_of(*problem.codes, is_taken)) && problem.sizes().k > 0;
    },
    .configurations =
        [](const MatmulProblem& problem, const Capabilities& capabilities, sym::Hints& hints) {
          const auto& [a, b] = problem.codes.value();
          const gemm::LineAlignments alignments{gemm::line_alignment(a.bytes, a.bytes.shape.size() - 1, true),
                                                gemm::line_alignment(b.bytes, b.bytes.shape.size() - 2, true)};
          return gemm::warpgroup_configurations(coded_sizes(problem, a), alignments, capabilities, hints);
        },
    .build = build_float8,
};

}  // namespace treadle::kernels
