#include "kernels/recurrent/fragment_product.h"

#include <algorithm>

#include "base/math.h"

namespace treadle::kernels {
namespace {

using kernel::FragmentRole;

constexpr int side = FragmentShape::side;
constexpr int staged_stride = side + FragmentShape::padding;

}  // namespace

int FragmentShape::fragments_per_band(const RecurrentProblem& problem) const {
  return static_cast<int>(ceil_div(problem.most_hidden(), int64_t{side} * subgroups));
}

int FragmentShape::units_per_invocation() const {
  return std::max(
      static_cast<int>(ceil_power_of_two(ceil_div(int64_t{slice} * rows, int64_t{subgroups} * subgroup_width))), 2);
}

int64_t FragmentShape::shared_bytes(const RecurrentProblem& problem) const {
  const int64_t partials = int64_t{rows} * (problem.cell.gates() * slice + padding);
  return subgroups * (byte_size(DType::f32, partials) + byte_size(problem.dtype(), int64_t{side} * staged_stride));
}

FragmentProduct::FragmentProduct(const Builder& k, const RecurrentProblem& problem, const Strided& weights,
                                 const FragmentShape& shape, const RecurrentTile& tile)
    : k_(k),
      problem_(problem),
      shape_(shape),
      matrix_(FragmentShape::matrix(problem.dtype())),
      partial_stride_(problem.cell.gates() * shape.slice + FragmentShape::padding),
      partials_(k.shared(DType::f32, shape.subgroups * shape.rows * partial_stride_)) {
  const Buffer staging = k.shared(problem.dtype(), shape.subgroups * side * staged_stride);
  for (int gate = 0; gate < problem.cell.gates(); ++gate) {
    for (int unit = 0; unit < shape.slice; unit += side)
      bands_.push_back(load_band(weights, staging, tile.direction, gate, tile.first_unit + unit));
  }
}

Index FragmentProduct::first_column(int fragment) const {
  return (k_.subgroup_index() * shape_.fragments_per_band(problem_) + fragment) * side;
}

Index FragmentProduct::partial_index(const Index& subgroup, const Index& row, const Index& column) const {
  return (subgroup * shape_.rows + row) * partial_stride_ + column;
}

std::vector<Value> FragmentProduct::load_band(const Strided& weights, const Buffer& staging, const Index& direction,
                                              int gate, const Index& first_unit) const {
  constexpr int run = side / 2;
  const Index line = k_.lane_index() / 2;
  const Index along = k_.lane_index() % 2 * run;
  const Index unit = first_unit + line;
  std::vector<Value> band(shape_.fragments_per_band(problem_));
  for (int i = 0; i < std::ssize(band); ++i) {
    const Index column = first_column(i) + along;
    band[i] = weights.memory.in(k_).load_vector(weights.index({direction, gate * problem_.hidden + unit, column}), run,
                                                unit < problem_.hidden && column < problem_.hidden);
  }
  const Index staged = k_.subgroup_index() * side * staged_stride;
  for (Value& piece : band) {
    staging.store(staged + line * staged_stride + along, piece);
    k_.subgroup_barrier();
    piece = load_fragment(matrix_, FragmentRole::b, staging, staged, staged_stride, true);
    k_.subgroup_barrier();
  }
  return band;
}

std::vector<RecurrentProduct::Share> FragmentProduct::shares() const {
  const Index first = k_.local_index() * shape_.units_per_invocation();
  std::vector<Share> shares(shape_.units_per_invocation());
  for (int i = 0; i < std::ssize(shares); ++i)
    shares[i] = {first / shape_.slice, first % shape_.slice + i, first < shape_.slice * shape_.rows};
  return shares;
}

void FragmentProduct::multiply_rows(const Cell::Round& round, const OperandRows& operand, int first_row) const {
  const int first_band = round.first_gate * shape_.slice / side;
  std::vector<Value> sums(round.gates * shape_.slice / side, fill_accumulator(k_, matrix_, 0.0));
  for (int i = 0; i < shape_.fragments_per_band(problem_); ++i) {
    const Value states =
        load_fragment(matrix_, FragmentRole::a, operand.memory,
                      operand.offset + first_row * operand.stride + first_column(i), operand.stride, false);
    for (int band = 0; band < std::ssize(sums); ++band)
      sums[band] = mma(states, bands_[first_band + band][i], sums[band]);
  }
  for (int band = 0; band < std::ssize(sums); ++band)
    store_accumulator(partials_, partial_index(k_.subgroup_index(), first_row, band * side), partial_stride_,
                      sums[band]);
}

RecurrentProduct::Sums FragmentProduct::multiply(const Cell::Round& round, const OperandRows& operand) const {
  for (int row = 0; row < shape_.rows; row += side) multiply_rows(round, operand, row);
  k_.barrier();
  Sums sums;
  for (const Share& share : shares()) {
    std::vector<Value>& totals = sums.emplace_back();
    for (int gate = 0; gate < round.gates; ++gate) {
      const auto partial = [&](int subgroup) {
        return partials_.load(partial_index(subgroup, share.row, gate * shape_.slice + share.unit), share.exists);
      };
      totals.push_back(partial(0));
      for (int subgroup = 1; subgroup < shape_.subgroups; ++subgroup) totals.back() = totals.back() + partial(subgroup);
    }
  }
  return sums;
}

std::vector<Packet> FragmentProduct::pack(const std::vector<Value>& values, bool /*gather*/) const {
  const Share first = shares().front();
  return {{.row = first.row, .unit = first.unit, .values = values, .exists = first.exists}};
}

}  // namespace treadle::kernels
