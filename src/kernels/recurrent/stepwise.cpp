#include "kernels/recurrent/stepwise.h"

#include "kernels/pointwise/pointwise.h"

namespace treadle::kernels {

StepwiseLayer::StepwiseLayer(Recipe& recipe, const RecurrentProblem& problem, DType operand_dtype, bool may_skip_start)
    : recipe_(recipe),
      problem_(problem),
      width_(round_up(problem.hidden, 16 / byte_width(operand_dtype))),
      needs_start_(!may_skip_start || problem.cell.rounds().size() > 1 || width_ != problem.hidden ||
                   ((problem.initial_hidden || problem.initial_memory) && !problem.initial_is_zero) ||
                   equal(problem.steps, 0)),
      halves_(problem.cell.rounds().size() == 1 ? min(max(problem.steps, 1), 2) : 2),
      operands_(recipe.scratch(operand_dtype, {halves_, problem.directions, problem.batch, width_}, {0, 1, 2, 3})),
      states_(recipe.scratch(problem.compute_dtype(),
                             {has_memory() ? 2 : 1, problem.directions, problem.batch, problem.hidden}, {0, 1, 2, 3})) {
}

void StepwiseLayer::build(AddRound add_round) const {
  build_around([&] {
    recipe_.repeat(problem_.steps, [&](const Index& step) {
      for (const Cell::Round& round : problem_.cell.rounds()) add_round(step, round, operand_of(step, round));
    });
  });
}

void StepwiseLayer::build_around(FunctionRef<void()> add_steps) const {
  const Index started = select(needs_start_, problem_.directions, 0);
  if (started != 0)
    for_each_unit("recurrent_start", started, width_, [&](const Builder& k, const Unit& unit) {
      const UnitPlace& place = unit.place();
      const CellState state = unit.initial_state();
      store_state(k, place, state);
      for (const int half : {0, 1})
        operands_.memory.in(k).store(operands_.index({half, place.direction, place.row, place.unit}), state.hidden,
                                     half < halves_);
    });
  if (problem_.steps != 0) add_steps();
  if (!problem_.final_hidden.wanted && !problem_.final_memory.wanted) return;
  for_each_unit("recurrent_finish", problem_.directions, problem_.hidden,
                [&](const Builder& k, const Unit& unit) { unit.store_final(load_state(k, unit.place(), true)); });
}

Strided StepwiseLayer::operand_of(const Index& step, const Cell::Round& round) const {
  const Index half = problem_.cell.rounds().size() == 1 ? step % 2 : round.first_gate == 0 ? 0 : 1;
  return {operands_.memory, half * operands_.strides[0], {operands_.strides[1], width_, 1}};
}

StepwiseLayer::Begun StepwiseLayer::begin_round(const Builder& k, const Unit& unit, const Index& step) const {
  return {unit, load_state(k, unit.place(), has_operand(step)), unit.load_projected(step)};
}

void StepwiseLayer::finish_round(const Builder& k, Begun begun, const Index& step, const Cell::Round& round,
                                 std::vector<Value> products) const {
  auto& [unit, state, projected] = begun;
  const UnitPlace& place = unit.place();
  const Value value = unit.advance(step, round, std::move(projected), std::move(products), state);
  store_state(k, place, state);
  const bool is_last = round.first_gate + round.gates == problem_.cell.gates();
  const Strided next = operand_of(step + 1, is_last ? problem_.cell.rounds().front() : problem_.cell.rounds().back());
  next.memory.in(k).store(next.index({place.direction, place.row, place.unit}), value,
                          place.exists && place.writes && halves_ > 1);
  if (is_last) unit.store_output(step, value);
}

void StepwiseLayer::for_each_unit(std::string_view name, const Index& directions, const Index& width,
                                  FunctionRef<void(const Builder&, const Unit&)> visit) const {
  for_each_element(recipe_, name, {directions, problem_.batch, width}, {0, 1, 2}, problem_.compute_dtype(),
                   [&](const Builder& k, const Coordinates& at) {
                     visit(k, Unit(k, problem_, {at[0], at[1], at[2], at[2] < problem_.hidden}));
                   });
}

CellState StepwiseLayer::load_state(const Builder& k, const UnitPlace& place, const Condition& was_written) const {
  const auto load = [&](int part) {
    return states_.memory.in(k).load(states_.index({part, place.direction, place.row, place.unit}),
                                     place.exists && place.writes && was_written);
  };
  return {load(0), has_memory() ? load(1) : k.value(states_.memory.dtype, 0)};
}

void StepwiseLayer::store_state(const Builder& k, const UnitPlace& place, const CellState& state) const {
  const auto store = [&](int part, const Value& value) {
    states_.memory.in(k).store(states_.index({part, place.direction, place.row, place.unit}), value,
                               place.exists && place.writes);
  };
  store(0, state.hidden);
  if (has_memory()) store(1, state.memory);
}

}  // namespace treadle::kernels
