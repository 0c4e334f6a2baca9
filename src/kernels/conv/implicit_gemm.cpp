// Convolution as a matrix product for each group: m counts pixels, n outputs, and k the taps and then their channels.
#include <algorithm>

#include "kernels/conv/conv.h"
#include "kernels/gemm/unstaged.h"
#include "kernels/gemm/warpgroup_schedule.h"
#include "kernels/pointwise/pointwise.h"

namespace treadle::kernels {
namespace {

/// The channels of a tap are padded to `multiple`.
gemm::Sizes sizes_of(const ConvProblem& problem, int multiple) {
  return {problem.groups,          sym::product(problem.pixel_shape()),
          problem.group_outputs(), problem.taps() * round_up(problem.group_channels(), multiple),
          problem.x.dtype,         problem.tf32};
}

/// [group, output, k]
Strided pack_weights(Recipe& recipe, const ConvProblem& problem, int multiple) {
  const gemm::Sizes sizes = sizes_of(problem, multiple);
  const Index padded = round_up(problem.group_channels(), multiple);
  return materialize(recipe, sizes.dtype, {sizes.batch, sizes.n, sizes.k},
                     [&](const Builder& k, const Coordinates& at) {
                       const Index channel = at[2] % padded;
                       return problem.w.load(k, problem.weight_at(at[0] * sizes.n + at[1], channel, at[2] / padded),
                                             channel < problem.group_channels());
                     });
}

gemm::Store store_of(const ConvProblem& problem) {
  return [&](const Builder& k, const Index& group, const Index& pixel, const Index& output, const Value& value,
             const Condition& guard) {
    problem.y.store(k, problem.output_at(pixel, group * problem.group_outputs() + output), value, guard);
  };
}

int channel_run(const ConvProblem& problem) { return gemm::run_length(problem.x.dtype); }

gemm::Problem as_gemm(Recipe& recipe, const ConvProblem& problem) {
  const Index padded = round_up(problem.group_channels(), channel_run(problem));
  const Strided x = in_channel_runs(recipe, problem.x, problem.groups);
  const Strided w = pack_weights(recipe, problem, channel_run(problem));
  const auto in_x = [=, &problem](const Index& group, const Index& pixel, const Index& depth) {
    const ConvProblem::Read read =
        problem.input_at(problem.output_at(pixel, 0), group * padded + depth % padded, depth / padded);
    return gemm::Source::Address{x.index(read.at), read.inside};
  };
  const auto in_w = [=](const Index& group, const Index& output, const Index& depth) {
    return gemm::Source::Address{w.index({group, output, depth}), true};
  };
  return {sizes_of(problem, channel_run(problem)), gemm::Source::in_memory(x.memory, true, in_x),
          gemm::Source::in_memory(w.memory, true, in_w), store_of(problem)};
}

int channel_block(const ConvProblem& problem) {
  return gemm::WarpgroupSchedule::block_bytes / byte_width(problem.x.dtype);
}

/// Whether each output pixel reads just the input pixel in the same place.
bool is_pointwise(const ConvProblem& problem) {
  const auto stays = [](const ConvAxis& axis) { return axis.stride == 1 && axis.pad_before == 0; };
  return problem.taps() == 1 && std::ranges::all_of(problem.axes, stays) &&
         std::equal(problem.x.shape.begin() + 2, problem.x.shape.end(), problem.y.shape.begin() + 2);
}

/// The windows of a tensor map, from the innermost axis outwards, if the copy engine can follow them.
std::optional<std::vector<ir::TensorMapLayout::Window>> copy_windows(const ConvProblem& problem) {
  if (problem.axes.size() > 3) return std::nullopt;
  const int64_t limit = problem.axes.size() == 3 ? 15 : 127;
  std::vector<ir::TensorMapLayout::Window> windows;
  for (size_t i = problem.axes.size(); i-- > 0;) {
    const ConvAxis& axis = problem.axes[i];
    const auto pad = axis.pad_before.constant();
    const auto reach = ((problem.w.shape[i + 2] - 1) * axis.dilation).constant();
    if (!pad || !reach || axis.stride > 8 || std::max(std::abs(*pad), *reach) > limit) return std::nullopt;
    // The last window may start anywhere within a stride of where it does, so look for a bound that suits every size.
    int64_t upper = -limit;
    while (upper <= limit && (problem.x.shape[i + 2] + upper + *pad - 1) / axis.stride + 1 != problem.y.shape[i + 2])
      ++upper;
    if (upper > limit) return std::nullopt;
    windows.push_back({static_cast<int>(-*pad), static_cast<int>(upper), static_cast<int>(axis.stride)});
  }
  return windows;
}

gemm::TensorSource input_by_tensor_copies(Recipe& recipe, const ConvProblem& problem) {
  const Strided x = in_channel_runs(recipe, problem.x, problem.groups);
  const Index channels = problem.x.shape[1];
  const Index padded = round_up(problem.group_channels(), channel_block(problem));
  if (is_pointwise(problem)) {
    return {x.memory,
            {x.offset, {channels, sym::product(problem.pixel_shape())}, {1, x.strides.back()}},
            true,
            [=](const Index& group, const Index& pixel, const Index& depth) {
              return std::vector{group * padded + depth, pixel};
            }};
  }
  ir::TensorMapLayout layout{.offset = x.offset, .windows = *copy_windows(problem)};
  const AxisOrder order = sym::channels_last_order(problem.x.shape.size());
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    layout.sizes.push_back(problem.x.shape[*axis]);
    layout.strides.push_back(x.strides[*axis]);
  }
  return {x.memory, layout, true, [=, &problem](const Index& group, const Index& pixel, const Index& depth) {
            const Coordinates first_tap =
                problem.input_at(problem.output_at(pixel, 0), group * padded + depth % padded, 0).at;
            const Coordinates tap = sym::unflatten(depth / padded, problem.window());
            std::vector<Index> coordinates;
            for (auto axis = order.rbegin(); axis != order.rend(); ++axis) coordinates.push_back(first_tap[*axis]);
            for (size_t i = tap.size(); i-- > 0;) coordinates.push_back(tap[i] * problem.axes[i].dilation);
            return coordinates;
          }};
}

void build_with_warpgroups(Recipe& recipe, const ConvProblem& problem, const Config& config) {
  const gemm::Sizes sizes = sizes_of(problem, channel_block(problem));
  const Strided w = pack_weights(recipe, problem, channel_block(problem));
  const gemm::TensorSource weights{
      w.memory,
      {0, {sizes.k, sizes.n, sizes.batch}, {1, w.strides[1], w.strides[0]}},
      true,
      [](const Index& group, const Index& output, const Index& depth) { return std::vector{depth, output, group}; }};
  gemm::build_warpgroup(recipe, {sizes, input_by_tensor_copies(recipe, problem), weights, store_of(problem)}, config);
}

Condition has_terms(const ConvProblem& problem) { return problem.group_channels() * problem.taps() > 0; }

}  // namespace

const Variant<ConvProblem> warpgroup_conv{
    .name = "wgmma",
    .applies = [](const ConvProblem& problem, const Capabilities& capabilities) -> Condition {
      // Past its last channel a block reads zeros, but only at the end of the last group.
      const bool blocks_are_clean =
          problem.groups == 1 || is_multiple(problem.group_channels(), channel_block(problem));
      if (!gemm::has_warpgroup_product(sizes_of(problem, 1), capabilities) || !blocks_are_clean ||
          !copy_windows(problem))
        return false;
      return has_terms(problem) && sym::product(problem.x.shape) > 0;
    },
    .preferred =
        [](const ConvProblem& problem, const Capabilities&) {
          return problem.taps() <= 1 ||
                 round_up(problem.group_channels(), channel_run(problem)) * 3 >= channel_block(problem);
        },
    .configurations =
        [](const ConvProblem& problem, const Capabilities& capabilities, sym::Hints& hints) {
          const Index channels = round_up(problem.x.shape[1], channel_run(problem));
          return gemm::warpgroup_configurations(sizes_of(problem, channel_block(problem)),
                                                {.a = gemm::line_alignment(channels, problem.x.dtype)}, capabilities,
                                                hints);
        },
    .build = build_with_warpgroups,
};

const Variant<ConvProblem> unstaged_conv{
    .name = "unstaged",
    .applies =
        [](const ConvProblem& problem, const Capabilities& capabilities) {
          return gemm::UnstagedSchedule::runs_on(capabilities, problem.x.dtype) && has_terms(problem);
        },
    .preferred =
        [](const ConvProblem& problem, const Capabilities& capabilities) {
          return gemm::suits_unstaged(sizes_of(problem, channel_run(problem)), capabilities);
        },
    .configurations =
        [](const ConvProblem& problem, const Capabilities& capabilities, sym::Hints& hints) {
          return gemm::unstaged_configurations(sizes_of(problem, channel_run(problem)), capabilities, hints);
        },
    .build = [](Recipe& recipe, const ConvProblem& problem,
                const Config& config) { gemm::build_unstaged(recipe, as_gemm(recipe, problem), config); },
};

const Variant<ConvProblem> mma_conv{
    .name = "mma",
    .applies =
        [](const ConvProblem& problem, const Capabilities& capabilities) {
          return gemm::matrix_shape_for(sizes_of(problem, 1), capabilities).has_value() && has_terms(problem);
        },
    .configurations =
        [](const ConvProblem& problem, const Capabilities& capabilities, sym::Hints& hints) {
          return gemm::mma_configurations(sizes_of(problem, channel_run(problem)), capabilities, hints);
        },
    .build = [](Recipe& recipe, const ConvProblem& problem,
                const Config& config) { gemm::build_mma(recipe, as_gemm(recipe, problem), config); },
};

const Variant<ConvProblem> plain_conv{
    .name = "plain",
    .applies = [](const ConvProblem& problem, const Capabilities&) { return has_terms(problem); },
    .configurations =
        [](const ConvProblem& problem, const Capabilities& capabilities, sym::Hints& hints) {
          return gemm::plain_configurations(sizes_of(problem, channel_run(problem)), capabilities, hints);
        },
    .build = [](Recipe& recipe, const ConvProblem& problem,
                const Config& config) { gemm::build_plain(recipe, as_gemm(recipe, problem), config); },
};

}  // namespace treadle::kernels
