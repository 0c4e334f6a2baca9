// Reduces each kind of transform to forward complex ones. A real line of even length is taken as a complex one of half
// that, whose parts are the even and the odd points; their two spectra are told apart by their symmetry.
#include "kernels/fft/fft.h"

#include <array>

#include "base/format.h"
#include "kernels/axis_lines.h"
#include "kernels/fft/bluestein.h"
#include "kernels/fft/tile.h"

namespace treadle::kernels {
namespace fourier {
namespace {

bool has_real_input(const FftProblem& problem) {
  return problem.kind == (problem.gain.empty() ? FftKind::real_to_half : FftKind::half_to_real);
}

/// The problem's tensors, as numbered lines of points.
class Operands {
 public:
  explicit Operands(const FftProblem& problem)
      : problem_(problem),
        axis_({problem.input.shape.begin(), problem.input.shape.end() - (has_real_input(problem) ? 0 : 1)},
              problem.input.order, problem.axis) {}

  /// Still without a load or a store.
  Lines lines(int64_t length) const {
    return {problem_.output.dtype, axis_.count(), length, axis_.runs_across(problem_.input.order),
            axis_.runs_across(problem_.output.order)};
  }

  Value load_real(const Builder& k, const Index& line, const Index& point, const Condition& guard) const {
    return problem_.input.load(k, axis_.at(line, point), guard);
  }
  Complex load(const Builder& k, const Index& line, const Index& point, const Condition& guard) const {
    Coordinates position = axis_.at(line, point);
    position.emplace_back(0);
    const Value real = problem_.input.load(k, position, guard);
    position.back() = 1;
    return {real, problem_.input.load(k, position, guard)};
  }
  /// A bin of half a spectrum. One that is its own mirror image is real.
  Complex load_half(const Builder& k, const Index& line, const Index& bin, const Condition& guard) const {
    const Complex x = load(k, line, bin, guard);
    return {x.real, select(bin > 0 && bin * 2 < problem_.length, x.imaginary, 0)};
  }
  Complex times_gain(const Builder& k, const Index& line, const Index& bin, const Complex& x,
                     const Condition& guard) const {
    const auto part = [&](size_t which) { return problem_.gain[which].load(k, axis_.at(line, bin), guard); };
    const Value real = part(0);
    return problem_.gain.size() == 1 ? Complex{x.real * real, x.imaginary * real} : x * Complex{real, part(1)};
  }

  void store_real(const Builder& k, const Index& line, const Index& point, const Value& x,
                  const Condition& guard) const {
    if (!guard.never()) problem_.output.store(k, axis_.at(line, point), x, guard);
  }
  void store(const Builder& k, const Index& line, const Index& bin, const Complex& x, const Condition& guard) const {
    store_real(k, line, bin, kernel::make_vector(std::array{x.real, x.imaginary}), guard);
  }

 private:
  const FftProblem& problem_;
  AxisLines axis_;
};

Lines complex_lines(const Operands& data, int64_t length, bool inverse) {
  Lines lines = data.lines(length);
  const auto oriented = [inverse](const Complex& x) { return inverse ? swapped(x) : x; };
  lines.load = [&data, oriented](const Builder& k, const Index& line, const Index& point, const Condition& guard) {
    return oriented(data.load(k, line, point, guard));
  };
  lines.store = [&data, oriented](const Builder& k, const Index& line, const Index& bin, const Complex& x,
                                  const Condition& guard) { data.store(k, line, bin, oriented(x), guard); };
  return lines;
}

Memory half_circle(Recipe& recipe, DType dtype, int64_t length) {
  return tabulate_roots(recipe, dtype, length / 2, length, [&](const Value& bin) { return Turn{bin, length}; });
}

/// A bin of a real line's spectrum, and the conjugate of the one as far from the middle as this is from the start.
struct OppositeBins {
  Complex own;
  Complex other;
};

/// From a bin of the half-length transform, its mirror, and its root of the half circle.
OppositeBins untangled(const Complex& z, const Complex& mirror, const Complex& root) {
  const Complex even = z + conjugate(mirror);
  const Complex odd = times_minus_i(z - conjugate(mirror)) * root;
  return {(even + odd) * 0.5, (even - odd) * 0.5};
}

/// The point of the half-length transform that leads back.
Complex tangled(const OppositeBins& bins, const Complex& root) {
  return swapped(bins.own + bins.other - times_minus_i((bins.own - bins.other) * conjugate(root)));
}

/// Loading and storing real points in pairs.
Lines paired_lines(const Operands& data, int64_t length) {
  Lines lines = data.lines(length / 2);
  lines.load = [&data](const Builder& k, const Index& line, const Index& pair, const Condition& guard) {
    return Complex{data.load_real(k, line, pair * 2, guard), data.load_real(k, line, pair * 2 + 1, guard)};
  };
  lines.store = [&data](const Builder& k, const Index& line, const Index& pair, const Complex& z,
                        const Condition& guard) {
    data.store_real(k, line, pair * 2, z.imaginary, guard);
    data.store_real(k, line, pair * 2 + 1, z.real, guard);
  };
  return lines;
}

Lines even_real_to_half(Recipe& recipe, const Operands& data, int64_t length) {
  Lines lines = paired_lines(data, length);
  lines.store_mirrored = [&data, length, roots = half_circle(recipe, lines.dtype, length)](
                             const Builder& k, const Index& line, const Index& bin, const Complex& z,
                             const Complex& mirror, const Condition& guard) {
    const OppositeBins bins = untangled(z, mirror, load_pair(roots.in(k), bin, guard));
    data.store(k, line, bin, bins.own, guard);
    data.store(k, line, length / 2, bins.other, guard && equal(bin, 0));
  };
  return lines;
}

Lines even_half_to_real(Recipe& recipe, const Operands& data, int64_t length) {
  Lines lines = paired_lines(data, length);
  lines.load = [&data, length, roots = half_circle(recipe, lines.dtype, length)](
                   const Builder& k, const Index& line, const Index& bin, const Condition& guard) {
    const OppositeBins bins{data.load_half(k, line, bin, guard),
                            conjugate(data.load_half(k, line, length / 2 - bin, guard))};
    return tangled(bins, load_pair(roots.in(k), bin, guard));
  };
  return lines;
}

Lines filtered_complex(const Operands& data, int64_t length) {
  Lines lines = complex_lines(data, length, false);
  lines.between = [&data](const Builder& k, const Index& line, const Index& bin, const Complex& x, const Complex&,
                          const Condition& guard) { return swapped(data.times_gain(k, line, bin, x, guard)); };
  lines.store = complex_lines(data, length, true).store;
  return lines;
}

Lines filtered_real(Recipe& recipe, const Operands& data, int64_t length) {
  Lines lines = paired_lines(data, length);
  lines.needs_mirrors_between = true;
  lines.between = [&data, length, roots = half_circle(recipe, lines.dtype, length)](
                      const Builder& k, const Index& line, const Index& bin, const Complex& z, const Complex& mirror,
                      const Condition& guard) {
    const Complex root = load_pair(roots.in(k), bin);
    const OppositeBins bins = untangled(z, mirror, root);
    const auto filtered = [&](const Index& at, const Complex& x) {
      const Complex y = data.times_gain(k, line, at, x, guard);
      return Complex{y.real, select(bin > 0, y.imaginary, 0)};
    };
    return tangled({filtered(bin, bins.own), conjugate(filtered(length / 2 - bin, conjugate(bins.other)))}, root);
  };
  return lines;
}

Lines odd_real_to_half(const Operands& data, int64_t length) {
  Lines lines = data.lines(length);
  lines.load = [&data](const Builder& k, const Index& line, const Index& point, const Condition& guard) {
    const Value x = data.load_real(k, line, point, guard);
    return Complex{x, k.value(x.dtype(), 0)};
  };
  lines.store = [&data, length](const Builder& k, const Index& line, const Index& bin, const Complex& x,
                                const Condition& guard) {
    data.store(k, line, bin, {x.real, select(bin > 0, x.imaginary, 0)}, guard && bin * 2 < length);
  };
  return lines;
}

Lines odd_half_to_real(const Operands& data, int64_t length) {
  Lines lines = data.lines(length);
  lines.load = [&data, length](const Builder& k, const Index& line, const Index& bin, const Condition& guard) {
    const Complex x = data.load_half(k, line, min(bin, length - bin), guard);
    return swapped({x.real, select(bin * 2 < length, x.imaginary, -x.imaginary)});
  };
  lines.store = [&data](const Builder& k, const Index& line, const Index& point, const Complex& x,
                        const Condition& guard) { data.store_real(k, line, point, x.imaginary, guard); };
  return lines;
}

Lines lines_of(Recipe& recipe, const Operands& data, const FftProblem& problem) {
  const FftKind kind = problem.kind;
  const int64_t length = problem.length;
  if (!problem.gain.empty())
    return kind == FftKind::inverse ? filtered_complex(data, length) : filtered_real(recipe, data, length);
  const bool is_even = length % 2 == 0;
  switch (kind) {
    case FftKind::real_to_half:
      return is_even ? even_real_to_half(recipe, data, length) : odd_real_to_half(data, length);
    case FftKind::half_to_real:
      return is_even ? even_half_to_real(recipe, data, length) : odd_half_to_real(data, length);
    default: return complex_lines(data, length, kind == FftKind::inverse);
  }
}

}  // namespace
}  // namespace fourier

bool can_filter(FftKind kind, DType dtype, int64_t length, const Capabilities& capabilities) {
  if (kind != FftKind::inverse && (kind != FftKind::half_to_real || length % 2 != 0)) return false;
  const int64_t points = kind == FftKind::inverse ? length : length / 2;
  // Longer lines would have a compute unit to themselves, and leave it idle while they load.
  return !capabilities.slow_compiler && fourier::working_length(dtype, points, capabilities) == points &&
         points <= fourier::tile_capacity(dtype, capabilities) / 2;
}

void fft(Recipe& recipe, const FftProblem& problem) {
  const fourier::Operands data(problem);
  const fourier::Lines lines = lines_of(recipe, data, problem);
  constexpr std::array kinds{"complex", "complex", "real to half", "half to real"};
  const runtime::ProblemKey key{
      formatted("{} {}{} {} to {}", short_name(lines.dtype), lines.between ? "filtered " : "",
                kinds.at(static_cast<size_t>(problem.kind)), lines.reads_across ? "across" : "along",
                lines.writes_across ? "across" : "along"),
      {{"lines", lines.count}, {"length", problem.length}}};
  build_best(recipe, "fft", lines, {&fourier::resident_fft, &fourier::passes_fft}, key);
}

}  // namespace treadle::kernels
