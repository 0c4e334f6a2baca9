// The whole time loop in one launch. A product holds the weights and an exchange passes the states; any pair will do.
#include <algorithm>

#include "base/error.h"
#include "base/math.h"
#include "kernels/pointwise/pointwise.h"
#include "kernels/recurrent/resident_search.h"

namespace treadle::kernels {
namespace {

/// Takes one tile of sequences through all the steps.
class TimeLoop {
 public:
  TimeLoop(const Builder& k, const RecurrentProblem& problem, const RecurrentProduct& product, const Exchange& exchange,
           const RecurrentTile& tile, const Index& first_row)
      : k_(k), problem_(problem), product_(product), exchange_(exchange), rounds_(problem.cell.rounds()) {
    for (const RecurrentProduct::Share& share : product.shares()) {
      const Unit unit = unit_of(k, problem, tile, first_row, share);
      const CellState state = unit.initial_state();
      Carried& carried = carried_.emplace_back(Carried{unit, k.variable(state.hidden), k.variable(state.memory)});
      for (const Value& value : unit.load_projected(0)) carried.next_projected.push_back(k.variable(value));
    }
  }

  void run() const {
    std::vector<Value> initial;
    for (const Carried& carried : carried_) initial.push_back(carried.hidden.get());
    send(0, initial);
    k_.loop(problem_.steps, [&](const Index& step) { take_step(step); });
    for (const Carried& carried : carried_) carried.unit.store_final({carried.hidden.get(), carried.memory.get()});
    exchange_.finish(problem_.steps * rounds_.size());
  }

 private:
  struct Carried {
    Unit unit;
    Variable hidden;
    Variable memory;
    std::vector<Variable> next_projected;
  };

  void send(const Index& turn, const std::vector<Value>& values) const {
    for (const Packet& packet : product_.pack(values, exchange_.wants_few_packets())) exchange_.send(turn, packet);
  }

  /// Also starts loading the next step's, which hides that wait behind this step.
  static std::vector<Value> take_projected(const Carried& carried, const Index& step) {
    std::vector<Value> projected;
    for (const Variable& loaded : carried.next_projected) projected.push_back(widen(loaded.get()));
    const std::vector<Value> next = carried.unit.load_projected(step + 1);
    for (size_t gate = 0; gate < next.size(); ++gate) carried.next_projected[gate].set(next[gate]);
    return projected;
  }

  void take_step(const Index& step) const {
    std::vector<std::vector<Value>> projected;
    for (const Carried& carried : carried_) projected.push_back(take_projected(carried, step));
    std::vector<Value> operands(carried_.size());
    Index turn = step * rounds_.size();
    for (const Cell::Round& round : rounds_) {
      const RecurrentProduct::Sums sums = product_.multiply(round, exchange_.receive(turn));
      for (size_t i = 0; i < carried_.size(); ++i) {
        const Carried& carried = carried_[i];
        CellState state{carried.hidden.get(), carried.memory.get()};
        operands[i] = carried.unit.advance(step, round, projected[i], sums[i], state);
        carried.hidden.set(state.hidden);
        carried.memory.set(state.memory);
      }
      send(turn += 1, operands);
    }
    for (size_t i = 0; i < carried_.size(); ++i) carried_[i].unit.store_output(step, operands[i]);
  }

  const Builder& k_;
  const RecurrentProblem& problem_;
  const RecurrentProduct& product_;
  const Exchange& exchange_;
  std::vector<Cell::Round> rounds_;
  std::vector<Carried> carried_;
};

/// A crew is the workgroups that hold one copy of a direction's weights.
class ResidentLayer {
 public:
  ResidentLayer(Recipe& recipe, const RecurrentProblem& problem, const ResidentSchedule& schedule)
      : recipe_(recipe),
        problem_(problem),
        schedule_(schedule),
        shape_(schedule.exchange),
        weights_(arranged(recipe, problem.weights, {0, 1, 2}, 16 / byte_width(shape_.dtype))),
        tiles_(ceil_div(problem.batch, shape_.rows)) {}

  void build() const {
    if (schedule_.reach == Reach::grid) return build_cooperative();
    const bool is_cluster = schedule_.reach == Reach::cluster;
    add_kernel(tiles_, [&](const Builder& k, const RecurrentProduct& product, const RecurrentTile& tile,
                           const Index& crew) {
      const auto exchange = is_cluster ? exchange_in_cluster(k, shape_, member(k)) : exchange_in_workgroup(k, shape_);
      TimeLoop(k, problem_, product, *exchange, tile, crew * shape_.rows).run();
    });
  }

 private:
  using Work = FunctionRef<void(const Builder&, const RecurrentProduct&, const RecurrentTile&, const Index& crew)>;

  Index member(const Builder& k) const { return k.workgroup_index() % shape_.members; }

  std::unique_ptr<RecurrentProduct> load_weights(const Builder& k, const RecurrentTile& tile) const {
    if (schedule_.multiplier == Multiplier::teams)
      return std::make_unique<TeamProduct>(k, problem_, weights_, schedule_.team, tile);
    return std::make_unique<FragmentProduct>(k, problem_, weights_, schedule_.fragments, tile);
  }

  void add_kernel(const Index& crews, Work work) const {
    const ir::LaunchShape launch{.workgroups = crews * problem_.directions * shape_.members,
                                 .workgroup_size = schedule_.invocations,
                                 .cluster_size = schedule_.reach == Reach::cluster ? shape_.members : 1,
                                 .resident_workgroups = 1,  // Else registers are saved at the cost of latency.
                                 .cooperative = schedule_.reach == Reach::grid};
    recipe_.kernel("recurrent", launch, [&](const Builder& k) {
      const Index number = k.workgroup_index() / shape_.members;
      const RecurrentTile tile{number % problem_.directions, member(k) * shape_.slice};
      const auto product = load_weights(k, tile);
      // Constant weights can be loaded while the input is still being projected.
      if (recipe_.capabilities().tensor_copy && problem_.weights.constant && !problem_.projected.constant)
        experimental::await_inputs(k);
      work(k, *product, tile, number / problem_.directions);
    });
  }

  /// Only so many crews can run at once, so each takes several tiles in turn.
  void build_cooperative() const {
    const int most_crews = recipe_.capabilities().compute_units / (shape_.members * problem_.most_directions());
    const Index turns = problem_.steps * problem_.cell.rounds().size() + 1;
    const Memory mailbox =
        recipe_.scratch(shape_.dtype, tiles_ * problem_.directions * turns * shape_.rows * shape_.width());
    recipe_.zero(mailbox);
    add_kernel(min(tiles_, most_crews),
               [&](const Builder& k, const RecurrentProduct& product, const RecurrentTile& tile, const Index& crew) {
                 k.loop(ceil_div(tiles_ - crew, most_crews), [&](const Index& wave) {
                   const Index number = wave * most_crews + crew;
                   const Index first_turn = (number * problem_.directions + tile.direction) * turns;
                   const auto exchange = exchange_in_grid(k, shape_, member(k), mailbox, first_turn);
                   TimeLoop(k, problem_, product, *exchange, tile, number * shape_.rows).run();
                 });
               });
  }

  Recipe& recipe_;
  const RecurrentProblem& problem_;
  ResidentSchedule schedule_;
  ExchangeShape shape_;
  Strided weights_;
  Index tiles_;
};

bool is_fastest(const RecurrentProblem& problem, const Capabilities& capabilities, double cycles) {
  if (capabilities.simd_loops || stepwise_cycles(problem, capabilities) < cycles) return false;
  for (const Reach reach : {Reach::workgroup, Reach::cluster, Reach::grid}) {
    for (const Multiplier multiplier : {Multiplier::teams, Multiplier::fragments}) {
      const auto others = resident_candidates(problem, capabilities, reach, multiplier);
      if (!others.empty() && others.front().cycles < cycles) return false;
    }
  }
  return true;
}

template <Reach reach, Multiplier multiplier>
constexpr Variant<RecurrentProblem> resident_variant(std::string_view name) {
  return {
      .name = name,
      .applies = [](const RecurrentProblem& problem, const Capabilities& capabilities) -> Condition {
        return !resident_candidates(problem, capabilities, reach, multiplier).empty();
      },
      .preferred = [](const RecurrentProblem& problem, const Capabilities& capabilities) -> Condition {
        return is_fastest(problem, capabilities,
                          resident_candidates(problem, capabilities, reach, multiplier).front().cycles);
      },
      .configurations =
          [](const RecurrentProblem& problem, const Capabilities& capabilities, sym::Hints&) {
            std::vector<Config> space;
            for (auto& candidate : resident_candidates(problem, capabilities, reach, multiplier))
              space.push_back(std::move(candidate.config));
            return space;
          },
      .build =
          [](Recipe& recipe, const RecurrentProblem& problem, const Config& config) {
            const auto schedule = resident_schedule(problem, recipe.capabilities(), reach, multiplier, config);
            if (!schedule)
              fail("the recurrent configuration {} does not fit this layer and device", runtime::describe(config));
            ResidentLayer(recipe, problem, *schedule).build();
          },
  };
}

}  // namespace

const Variant<RecurrentProblem> workgroup_recurrent =
    resident_variant<Reach::workgroup, Multiplier::teams>("workgroup");
const Variant<RecurrentProblem> cluster_recurrent = resident_variant<Reach::cluster, Multiplier::teams>("cluster");
const Variant<RecurrentProblem> cluster_mma_recurrent =
    resident_variant<Reach::cluster, Multiplier::fragments>("cluster_mma");
const Variant<RecurrentProblem> grid_recurrent = resident_variant<Reach::grid, Multiplier::teams>("grid");
const Variant<RecurrentProblem> grid_mma_recurrent = resident_variant<Reach::grid, Multiplier::fragments>("grid_mma");

}  // namespace treadle::kernels
