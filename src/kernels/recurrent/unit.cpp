#include "kernels/recurrent/unit.h"

namespace treadle::kernels {

Unit::Unit(const Builder& k, const RecurrentProblem& problem, UnitPlace place)
    : k_(&k), problem_(&problem), place_(std::move(place)), length_(problem.steps) {
  if (problem.lengths) {
    const Value length = problem.lengths->load(k, {place_.row}, place_.exists);
    length_ = k.index(clamp(length, 0, problem.steps), problem.steps + 1);
  }
  const int parameters = !problem.parameters ? 0 : problem.cell.kind == Cell::Kind::lstm ? 3 : 1;
  for (int i = 0; i < parameters; ++i)
    parameters_.push_back(
        problem.parameters->load(k, {place_.direction, i * problem.hidden + place_.unit}, place_.exists));
}

CellState Unit::initial_state() const {
  const auto given = [&](const std::optional<Input>& state) {
    return state ? state->load(*k_, {place_.direction, place_.row, place_.unit}, place_.exists)
                 : k_->value(problem_->compute_dtype(), 0);
  };
  return {given(problem_->initial_hidden), given(problem_->initial_memory)};
}

Index Unit::time_of(const Index& step) const {
  const Condition reversed = place_.direction >= problem_->forward_directions;
  return select(reversed && step < length_, length_ - 1 - step, step);
}

std::vector<Value> Unit::load_projected(const Index& step) const {
  const Strided& projected = problem_->projected.strided.value();
  const int gates = problem_->cell.gates();
  std::vector<Value> values;
  for (int gate = 0; gate < gates; ++gate) {
    const Index column = (place_.direction * gates + gate) * problem_->hidden + place_.unit;
    values.push_back(
        projected.memory.in(*k_).load(projected.index({time_of(step), place_.row, column}), is_running(step)));
  }
  return values;
}

Value Unit::advance(const Index& step, const Cell::Round& round, std::vector<Value> projected,
                    std::vector<Value> products, CellState& state) const {
  CellState next = state;
  const Value operand =
      problem_->cell.advance(round, {place_.direction, std::move(projected), std::move(products), parameters_}, next);
  const Condition running = step < length_;
  state = {select(running, next.hidden, state.hidden), select(running, next.memory, state.memory)};
  return select(is_running(step), operand, 0);
}

void Unit::store_output(const Index& step, const Value& hidden) const {
  problem_->sequence.store(*k_, {time_of(step), place_.direction, place_.row, place_.unit}, hidden,
                           place_.exists && place_.writes);
}

void Unit::store_final(const CellState& state) const {
  const auto store = [&](const Output& output, const Value& value) {
    if (!output.wanted) return;
    output.store(*k_, {place_.direction, place_.row, place_.unit}, select(length_ > 0, value, 0),
                 place_.exists && place_.writes);
  };
  store(problem_->final_hidden, state.hidden);
  store(problem_->final_memory, state.memory);
}

}  // namespace treadle::kernels
