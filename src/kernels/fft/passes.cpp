// Stockham's algorithm over global memory: each pass is a stage whose butterflies are whole tiles.
#include <algorithm>

#include "kernels/fft/bluestein.h"
#include "kernels/fft/factors.h"
#include "kernels/fft/schedule.h"
#include "kernels/pointwise/invocations.h"

namespace treadle::kernels::fourier {
namespace {

/// Scratch memory that holds lines, and runs across them if their input does.
class Staging {
 public:
  Staging(Recipe& recipe, const Lines& lines)
      : memory_(recipe.scratch(lines.dtype, lines.count * lines.length * 2)),
        line_stride_(lines.reads_across ? 1 : lines.length),
        point_stride_(lines.reads_across ? lines.count : 1),
        planar_(recipe.capabilities().simd_loops) {}

  Complex load(const Builder& k, const Index& line, const Index& point, const Condition& guard) const {
    return {memory_.in(k).load(slot(line, point, 0), guard), memory_.in(k).load(slot(line, point, 1), guard)};
  }
  void store(const Builder& k, const Index& line, const Index& point, const Complex& value,
             const Condition& guard) const {
    memory_.in(k).store(slot(line, point, 0), value.real, guard);
    memory_.in(k).store(slot(line, point, 1), value.imaginary, guard);
  }

  /// `lines`, reading from here or writing to here.
  Lines as_source_of(Lines lines) const {
    lines.load = std::bind_front(&Staging::load, *this);
    return lines;
  }
  Lines as_target_of(Lines lines) const {
    lines.store = std::bind_front(&Staging::store, *this);
    lines.store_mirrored = nullptr;
    lines.writes_across = lines.reads_across;
    return lines;
  }

 private:
  Index slot(const Index& line, const Index& point, int part) const {
    const Index element = line * line_stride_ + point * point_stride_;
    return planar_ ? element + memory_.length / 2 * part : element * 2 + part;
  }

  Memory memory_;
  Index line_stride_;
  Index point_stride_;
  bool planar_;
};

/// Joins `radix` transforms of `span` points each.
struct Pass {
  int64_t span;
  int64_t radix;
  /// If set, it is the last pass of one transform and the first of another, whose butterflies take the same points.
  Lines::Between between;
};

void build_pass(Recipe& recipe, const Lines& lines, const Pass& pass, const Config& config) {
  const int64_t span = pass.span;
  const int64_t radix = pass.radix;
  const int64_t stored_span = pass.between ? 1 : span;
  const int64_t per_line = lines.length / radix;
  const auto line_of = [&](const Index& job) { return lines.reads_across ? job % lines.count : job / per_line; };
  const auto butterfly_of = [&](const Index& job) { return lines.reads_across ? job / lines.count : job % per_line; };
  Lines jobs{.dtype = lines.dtype,
             .count = lines.count * per_line,
             .length = radix,
             .reads_across = true,
             .writes_across = stored_span > 1 || lines.writes_across};
  const TileShape shape = shape_tile(recipe, jobs, radix, config);

  // The twiddles of a pass would be as large as its data, so each is a product of two, as the tile's first stage splits
  // the points.
  const int64_t stride = radix / shape.radices[0];
  const Twiddles::Matrix fine{stride, span, span * radix};
  const Twiddles::Matrix coarse{shape.radices[0], span, span * shape.radices[0]};
  std::vector<Twiddles::Matrix> matrices = shape.twiddles();
  matrices.insert(matrices.end(), {fine, coarse});
  const Twiddles twiddles(recipe, lines.dtype, matrices);

  jobs.load = [&](const Builder& k, const Index& job, const Index& leg, const Condition& guard) {
    const Index column = butterfly_of(job) % span;
    const Complex x = lines.load(k, line_of(job), butterfly_of(job) + leg * per_line, guard);
    return twiddles.apply(k, twiddles.apply(k, x, fine, leg % stride, column), coarse, leg / stride, column);
  };
  jobs.store = [&](const Builder& k, const Index& job, const Index& leg, const Complex& value, const Condition& guard) {
    const Index number = butterfly_of(job);
    lines.store(k, line_of(job), (number / stored_span * radix + leg) * stored_span + number % stored_span, value,
                guard);
  };
  if (pass.between) {
    jobs.between = [&](const Builder& k, const Index& job, const Index& leg, const Complex& value,
                       const Complex& mirror, const Condition& guard) {
      return pass.between(k, line_of(job), butterfly_of(job) + leg * per_line, value, mirror, guard);
    };
  }
  transform_tiles(recipe, jobs, shape, twiddles);
}

std::vector<int64_t> pass_radices(DType dtype, int64_t length, const Capabilities& capabilities) {
  const int64_t longest =
      capabilities.simd_loops ? 512 : tile_capacity(dtype, capabilities) / (2 * lines_in_a_sector(dtype));
  return balanced_factors(length, longest, 2);
}

std::vector<Pass> passes_for(const Lines& lines, const Capabilities& capabilities) {
  std::vector<Pass> passes;
  for (const int64_t radix : pass_radices(lines.dtype, lines.length, capabilities))
    passes.push_back({passes.empty() ? 1 : passes.back().span * passes.back().radix, radix});
  return passes;
}

void build_chain(Recipe& recipe, Lines lines, const std::vector<Pass>& passes, const Config& config) {
  for (const Pass& pass : std::span(passes).first(passes.size() - 1)) {
    const Staging staging(recipe, lines);
    build_pass(recipe, staging.as_target_of(lines), pass, config);
    lines = staging.as_source_of(lines);
  }
  build_pass(recipe, lines, passes.back(), config);
}

void build_direct_passes(Recipe& recipe, const Lines& lines, const Config& config) {
  build_chain(recipe, lines, passes_for(lines, recipe.capabilities()), config);
}

void build_convolved_passes(Recipe& recipe, const Lines& lines, const Config& config) {
  const Bluestein bluestein(recipe, lines, [&](const Lines& filter) { build_direct_passes(recipe, filter, config); });
  Lines padded = bluestein.padded();
  padded.store = [&](const Builder& k, const Index& line, const Index& bin, const Complex& value,
                     const Condition& guard) {
    const Condition inside = guard && bin < lines.length;
    if (!inside.never()) lines.store(k, line, bin, bluestein.finish(k, bin, value, inside), inside);
  };
  std::vector<Pass> passes = passes_for(padded, recipe.capabilities());
  passes.back().between = [&](const Builder& k, const Index&, const Index& bin, const Complex& value, const Complex&,
                              const Condition& guard) { return bluestein.filter(k, bin, value, guard); };
  const int64_t shared_radix = passes.back().radix;
  for (size_t i = 0, others = passes.size() - 1; i < others; ++i)
    passes.push_back({passes[i].span * shared_radix, passes[i].radix});
  build_chain(recipe, padded, passes, config);
}

void build_passes(Recipe& recipe, const Lines& lines, const Config& config) {
  if (!lines.store_mirrored) {
    const bool is_direct = working_length(lines.dtype, lines.length, recipe.capabilities()) == lines.length;
    return is_direct ? build_direct_passes(recipe, lines, config) : build_convolved_passes(recipe, lines, config);
  }
  // Opposite bins end in different workgroups, so they meet in a pass of their own.
  const Staging bins(recipe, lines);
  build_passes(recipe, bins.as_target_of(lines), config);
  const int line_axis = lines.reads_across ? 1 : 0;
  Shape shape(2, lines.length);
  shape[line_axis] = lines.count;
  for_each_invocation(recipe, "fft_mirror", shape, [&](const Builder& k, const Coordinates& at) {
    const Index& line = at[line_axis];
    const Index& bin = at[1 - line_axis];
    lines.store_mirrored(k, line, bin, bins.load(k, line, bin, true),
                         bins.load(k, line, (lines.length - bin) % lines.length, true), true);
  });
}

}  // namespace

const Variant<Lines> passes_fft{
    .name = "passes",
    .applies = [](const Lines& lines, const Capabilities&) { return Condition(!lines.between); },
    .configurations =
        [](const Lines& lines, const Capabilities& capabilities, sym::Hints&) {
          const int64_t longest =
              pass_radices(lines.dtype, working_length(lines.dtype, lines.length, capabilities), capabilities)[0];
          return tile_configurations(lines.dtype, longest, true, false, capabilities);
        },
    .build = build_passes,
};

}  // namespace treadle::kernels::fourier
