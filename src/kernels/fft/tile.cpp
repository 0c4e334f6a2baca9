#include "kernels/fft/tile.h"

#include <algorithm>
#include <numeric>

#include "base/math.h"
#include "kernels/fft/butterfly.h"
#include "kernels/fft/factors.h"

namespace treadle::kernels::fourier {
namespace {

/// Shared memory serves this many neighbouring complex numbers at once.
constexpr int64_t banks = 16;

/// The length of the transforms that are complete before a stage.
int64_t span_before(const TileShape& shape, size_t stage) {
  return std::accumulate(shape.radices.begin(), shape.radices.begin() + static_cast<ptrdiff_t>(stage), int64_t{1},
                         std::multiplies());
}

Twiddles::Matrix twiddles_of(const TileShape& shape, size_t stage) {
  return {shape.radices[stage], span_before(shape, stage), span_before(shape, stage + 1)};
}

/// A stage writes runs of `span` points, `span * radix` apart. Short runs would meet in the same banks.
Padding padding_after(const TileShape& shape, size_t stage) {
  const int64_t span = span_before(shape, stage);
  const int64_t radix = shape.radices[stage];
  return span < banks && radix % 2 == 0 && radix > 2 ? Padding{span * radix, span} : Padding{};
}

int64_t points_held_in(int64_t length, int64_t radix, int64_t team) { return ceil_div(length / radix, team) * radix; }

}  // namespace

int64_t TileShape::points_held() const {
  int64_t most = 0;
  for (const int64_t radix : radices) most = std::max(most, points_held_in(length, radix, team));
  return most;
}

int64_t TileShape::pitch() const {
  if (planar) return length;
  int64_t slots = length;
  for (size_t stage = 0; stage + 1 < radices.size(); ++stage) {
    const Padding padding = padding_after(*this, stage);
    slots = std::max(slots, length + length / padding.block * padding.gap);
  }
  // The lines that are accessed together must start in different banks.
  const int64_t stagger = reads_across || writes_across ? ceil_div(banks, lines) : team;
  if (lines == 1 || stagger >= banks) return slots;
  return slots + floor_mod(stagger - slots, is_power_of_two(stagger) ? 2 * stagger : banks);
}

std::vector<Twiddles::Matrix> TileShape::twiddles() const {
  std::vector<Twiddles::Matrix> matrices;
  for (size_t stage = 0; stage < radices.size(); ++stage) matrices.push_back(twiddles_of(*this, stage));
  return matrices;
}

int64_t tile_capacity(DType dtype, const Capabilities& capabilities) {
  if (capabilities.simd_loops) return capabilities.max_workgroup_size * 2;
  // Padding adds up to a quarter.
  const int64_t in_shared = capabilities.max_shared_bytes / (2 * byte_width(dtype)) * 4 / 5;
  return std::min<int64_t>(in_shared, capabilities.max_workgroup_size * 64 / byte_width(dtype));
}

TileShape shape_for_line(int64_t length, int64_t radix, const Capabilities& capabilities) {
  TileShape shape{.length = length, .radices = balanced_factors(length, radix)};
  // With equal radices at both ends, one transform's results lie where the next one wants them.
  if (shape.radices.size() > 2) std::swap(shape.radices[1], shape.radices.back());

  // Of the teams that suit some stage, take the one that idles least in the others.
  std::pair<int64_t, int64_t> best{INT64_MAX, 0};
  for (const int64_t suited : shape.radices) {
    const int64_t team = ceil_div(length / suited, ceil_div(length / suited, capabilities.max_workgroup_size));
    int64_t work = 0;
    for (const int64_t other : shape.radices) work += team * points_held_in(length, other, team);
    best = std::min(best, {work, team});
  }
  shape.team = best.second;
  return shape;
}

Tile::Tile(const Builder& k, DType dtype, const TileShape& shape, const Twiddles& twiddles)
    : k_(k), dtype_(dtype), shape_(shape), twiddles_(twiddles), pitch_(shape.pitch()) {}

std::vector<Place> Tile::butterflies_of(size_t stage) const {
  const bool across = stage > 0 && stage + 1 == shape_.radices.size() ? shape_.writes_across : shape_.reads_across;
  const Index me = k_.local_index();
  const Index line = across ? me % shape_.lines : me / shape_.team;
  const Index member = across ? me / shape_.lines : me % shape_.team;
  const int64_t count = shape_.length / shape_.radices[stage];
  std::vector<Place> butterflies;
  // Spare invocations repeat another's butterfly, so only their stores need a guard.
  for (int64_t first = 0; first < count; first += shape_.team)
    butterflies.push_back({line, (first + member) % count, first + member < count});
  return butterflies;
}

std::vector<Place> Tile::inputs_of(size_t stage) const {
  const int64_t radix = shape_.radices[stage];
  std::vector<Place> places;
  for (const Place& at : butterflies_of(stage)) {
    for (int64_t leg = 0; leg < radix; ++leg)
      places.push_back({at.line, at.point + leg * (shape_.length / radix), at.owned});
  }
  return places;
}

Share Tile::transform(Share share) {
  for (size_t stage = 0; stage < shape_.radices.size(); ++stage) {
    const std::vector<Complex> inputs =
        exchange(share, inputs_of(stage), stage > 0 ? padding_after(shape_, stage - 1) : Padding{});
    const int64_t radix = shape_.radices[stage];
    const int64_t span = span_before(shape_, stage);
    auto next = inputs.begin();
    share = {};
    for (const Place& at : butterflies_of(stage)) {
      std::vector<Complex> legs;
      for (int64_t leg = 0; leg < radix; ++leg)
        legs.push_back(twiddles_.apply(k_, *next++, twiddles_of(shape_, stage), leg, at.point % span));
      std::ranges::copy(butterfly(legs), std::back_inserter(share.values));
      for (int64_t leg = 0; leg < radix; ++leg)
        share.places.push_back({at.line, (at.point / span * radix + leg) * span + at.point % span, at.owned});
    }
  }
  return share;
}

std::vector<Complex> Tile::exchange(const Share& share, const std::vector<Place>& places, const Padding& padding) {
  std::vector<Complex> values;
  for (const Place& place : places) {
    const auto held = std::ranges::find(share.places, place);
    if (held != share.places.end()) values.push_back(share.values[held - share.places.begin()]);
  }
  if (values.size() == places.size()) return values;

  if (shared_) {
    k_.barrier();
  } else {
    shared_ = k_.shared(dtype_, 2 * pitch_ * shape_.lines);
  }
  const auto slot = [&](const Place& at, int part) {
    if (shape_.planar) return (part * shape_.length + at.point) * shape_.lines + at.line;
    return (at.line * pitch_ + at.point + at.point / padding.block * padding.gap) * 2 + part;
  };
  for (size_t i = 0; i < share.places.size(); ++i) {
    const Place& at = share.places[i];
    shared_->store(slot(at, 0), share.values[i].real, at.owned);
    shared_->store(slot(at, 1), share.values[i].imaginary, at.owned);
  }
  k_.barrier();
  values.clear();
  for (const Place& at : places) values.push_back({shared_->load(slot(at, 0)), shared_->load(slot(at, 1))});
  return values;
}

}  // namespace treadle::kernels::fourier
