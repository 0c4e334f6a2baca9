// A team of invocations reduces each row. The serial variant is a team of one.
#include <algorithm>

#include "base/math.h"
#include "kernels/reduce/reduce.h"

namespace treadle::kernels {
namespace {

struct Schedule {
  int team;
  int rows_per_workgroup;
  int run;    ///< Neighbouring columns that an invocation takes at once.
  int steps;  ///< If not 0: this many runs cover a row, and unrolling them keeps the row in registers between stages.
};

class RowTeam {
 public:
  RowTeam(const Builder& k, const ReduceProblem& problem, const Schedule& schedule)
      : k_(k), problem_(problem), schedule_(schedule) {
    const Index me = k.local_index();
    // Neighbouring invocations take neighbouring memory.
    member_ = problem.columns_adjacent ? me % schedule.team : me / schedule.rows_per_workgroup;
    row_ = k.workgroup_index() * schedule.rows_per_workgroup +
           (problem.columns_adjacent ? me / schedule.team : me % schedule.rows_per_workgroup);
    row_exists_ = is_multiple(problem.rows, schedule.rows_per_workgroup) || row_ < problem.rows;
  }

  void run() {
    for (const ReduceProblem::Stage& stage : problem_.stages)
      results_.push_back(join_team(stage.reducer, own_part(stage)));
    if (problem_.store_row) problem_.store_row(k_, row_, results_, row_exists_ && equal(member_, 0));
    if (!problem_.store_element) return;
    for_own_columns([&](const Index& column, const Condition& exists, int) {
      problem_.store_element(k_, row_, column, results_, exists);
    });
  }

 private:
  void for_own_columns(FunctionRef<void(const Index& column, const Condition& exists, int element)> visit) const {
    const int stride = schedule_.team * schedule_.run;
    const auto visit_run = [&](const Index& step, bool whole) {
      for (int i = 0; i < schedule_.run; ++i) {
        const Index column = step * stride + member_ * schedule_.run + i;
        visit(column, row_exists_ && (whole || column < problem_.columns), i);
      }
    };
    if (schedule_.steps > 0) {
      for (int step = 0; step < schedule_.steps; ++step) visit_run(step, false);
      return;
    }
    k_.loop(ceil_div(problem_.columns, stride),
            [&](const Index& step) { visit_run(step, is_multiple(problem_.columns, stride)); });
  }

  Value own_part(const ReduceProblem::Stage& stage) const {
    const Value neutral = identity(k_, stage.reducer, stage.dtype);
    std::vector<Variable> partials(schedule_.run);
    for (Variable& partial : partials) partial = k_.variable(neutral);
    for_own_columns([&](const Index& column, const Condition& exists, int element) {
      const Value value = select(exists, stage.element(k_, row_, column, results_, exists), neutral);
      partials[element].set(combine(stage.reducer, partials[element].get(), value));
    });
    Value total = partials[0].get();
    for (size_t i = 1; i < partials.size(); ++i) total = combine(stage.reducer, total, partials[i].get());
    return total;
  }

  Value join_team(Reducer reducer, const Value& part) const {
    if (problem_.columns_adjacent || schedule_.team == 1) return reduce_across(k_, reducer, part, schedule_.team);
    const Buffer parts = k_.shared(part.dtype() == DType::boolean ? DType::u32 : part.dtype(), k_.workgroup_size());
    parts.store(k_.local_index(), part);
    k_.barrier();
    Value total = identity(k_, reducer, part.dtype());
    for (int i = 0; i < schedule_.team; ++i) {
      const Index place = i * schedule_.rows_per_workgroup + k_.local_index() % schedule_.rows_per_workgroup;
      total = combine(reducer, total, cast(parts.load(place), part.dtype()));
    }
    return total;
  }

  const Builder& k_;
  const ReduceProblem& problem_;
  Schedule schedule_;
  Index member_;
  Index row_;
  Condition row_exists_ = true;
  std::vector<Value> results_;
};

void add_kernel(Recipe& recipe, const ReduceProblem& problem, const Schedule& schedule) {
  const ir::LaunchShape launch{ceil_div(problem.rows, schedule.rows_per_workgroup),
                               schedule.team * schedule.rows_per_workgroup};
  recipe.kernel("reduce", launch, [&](const Builder& k) { RowTeam(k, problem, schedule).run(); });
}

int run_length(const ReduceProblem& problem, const Capabilities& capabilities) {
  if (!problem.columns_adjacent) return 4;
  int run = std::clamp(capabilities.max_vector_bytes * 8 / bit_width(problem.memory_dtype), 1, 8);
  while (!is_multiple(problem.columns, run)) run /= 2;
  return run;
}

std::vector<Config> team_configurations(const ReduceProblem& problem, const Capabilities& capabilities,
                                        sym::Hints& hints) {
  const int64_t runs = ceil_div(std::max<int64_t>(hints.bucket(problem.columns), 1), run_length(problem, capabilities));
  const int largest = problem.columns_adjacent ? std::min(capabilities.max_workgroup_size, 512) : 16;
  // With few rows, spread each as thinly as possible; with many, give an invocation several loads to have in flight.
  const bool few_rows = hints.decide(problem.rows * runs <= int64_t{capabilities.compute_units} * 1024);
  const auto best = std::clamp<int64_t>(ceil_power_of_two(few_rows ? runs : ceil_div(runs, 4)), 2, largest);
  std::vector<Config> space{{{"team", static_cast<int>(best)}}};
  for (int team = 2; team <= largest; team *= 2) {
    if (team != best) space.push_back({{"team", team}});
  }
  return space;
}

/// A GPU starts workgroups too slowly to keep its memory busy if each reads only a few short rows.
int workgroup_size_for(Recipe& recipe, const ReduceProblem& problem, int team) {
  constexpr int enough_bytes = 4096;
  const Capabilities& capabilities = recipe.capabilities();
  const int64_t row_bytes = byte_size(problem.memory_dtype, problem.columns.constant().value_or(enough_bytes));
  int size = std::max(team, problem.columns_adjacent ? 128 : 256);
  while (size < std::min(capabilities.max_workgroup_size, 512) && size / team * row_bytes < enough_bytes &&
         recipe.hints().decide(problem.rows >= capabilities.compute_units * 256))
    size *= 2;
  return size;
}

/// A configuration may name the longest row that it is meant for, so that one kernel serves all shorter ones too.
int64_t longest_row(Recipe& recipe, const ReduceProblem& problem, const Config& config) {
  const auto longest = config.find("longest");
  if (longest == config.end()) return recipe.hints().bucket(problem.columns);
  return recipe.hints().decide(problem.columns <= longest->second) ? longest->second : 0;
}

void build_team(Recipe& recipe, const ReduceProblem& problem, const Config& config) {
  constexpr int most_in_registers = 32;
  const int team = config.at("team");
  const int run = run_length(problem, recipe.capabilities());
  const int64_t steps = ceil_div(longest_row(recipe, problem, config), int64_t{team} * run);
  const int workgroup_size = workgroup_size_for(recipe, problem, team);
  add_kernel(recipe, problem,
             {team, workgroup_size / team, run, steps * run <= most_in_registers ? static_cast<int>(steps) : 0});
}

void build_serial(Recipe& recipe, const ReduceProblem& problem, const Config&) {
  const int64_t columns = problem.columns.constant().value_or(0);
  const int run = problem.columns_adjacent ? run_length(problem, recipe.capabilities()) : 1;
  add_kernel(recipe, problem, {1, 256, run, columns <= 16 ? static_cast<int>(columns) / run : 0});
}

}  // namespace

const Variant<ReduceProblem> team_reduce{
    .name = "team",
    .applies = [](const ReduceProblem&, const Capabilities&) -> Condition { return true; },
    .preferred =
        [](const ReduceProblem& problem, const Capabilities& capabilities) {
          const Condition rows_fill_device =
              problem.rows >= (capabilities.simd_loops ? 64 : capabilities.compute_units * 1024);
          return problem.columns > 8 && (problem.columns_adjacent || !rows_fill_device);
        },
    .configurations = team_configurations,
    .build = build_team,
};

const Variant<ReduceProblem> serial_reduce{
    .name = "serial",
    .applies = [](const ReduceProblem&, const Capabilities&) -> Condition { return true; },
    .build = build_serial,
};

}  // namespace treadle::kernels
