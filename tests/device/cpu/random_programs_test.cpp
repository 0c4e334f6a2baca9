// Seeded programs whose branches and loops depend on the workgroup, the row or the lane, against running each lane
// alone.
#include <random>

#include <gtest/gtest.h>

#include "device/registry.h"
#include "support/devices.h"
#include "support/launch.h"

namespace treadle::testing {
namespace {

using kernel::Builder;
using kernel::Index;
using kernel::Value;

constexpr int variable_count = 5;
constexpr int columns = 32;
constexpr int size = 5 * columns;
constexpr int lanes = 2 * size;
constexpr int table_length = 64;

struct Statement {
  enum Kind : uint8_t { mix, swap, take_index, look_up, store, branch, index_branch, loop, repeat, keep_across };

  Kind kind;
  int target;
  int source;
  int number;
  std::vector<Statement> body;
  std::vector<Statement> otherwise;
};
using Block = std::vector<Statement>;

Block random_block(std::mt19937& random, int depth) {
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  Block block(1 + below(4));
  for (Statement& statement : block) {
    statement = {Statement::Kind(below(depth > 0 ? 10 : 5)), below(variable_count), below(variable_count), below(1000)};
    if (statement.kind >= Statement::branch) statement.body = random_block(random, depth - 1);
    if (statement.kind >= Statement::branch && below(2) == 0) statement.otherwise = random_block(random, depth - 1);
  }
  return block;
}

/// Works on plain integers and on indices alike.
template <class Integer>
Integer coordinate(const Integer& lane, int choice) {
  const std::array<Integer, 4> choices{lane / size, lane / columns, lane % columns, lane};
  return choices[choice % 4];
}

uint32_t table_entry(uint32_t position) { return position * 2654435761U; }

struct Lane {
  void run(const Block& block) {
    for (const Statement& statement : block) run(statement);
  }

  void run(const Statement& s) {
    uint32_t& target = variables[s.target];
    const uint32_t source = variables[s.source];
    switch (s.kind) {
      case Statement::mix: target = target * 5 + source + s.number; break;
      case Statement::swap: std::swap(target, variables[s.source]); break;
      case Statement::take_index: target = coordinate(lane, s.number); break;
      case Statement::look_up: target = table_entry(source % table_length); break;
      case Statement::store: stored = stored * 3 + source; break;
      case Statement::branch: run(source % 3 == 0 ? s.body : s.otherwise); break;
      case Statement::index_branch: run(coordinate(lane, s.number) < s.number % 23 ? s.body : s.otherwise); break;
      case Statement::loop:
        for (uint32_t i = 0; i < source % 4; ++i) {
          target += i;
          run(s.body);
        }
        break;
      case Statement::repeat:
        for (uint32_t left = source % 3 + 1; left > 0; --left) run(s.body);
        break;
      case Statement::keep_across: run(s.body); target ^= source;
    }
  }

  int lane;
  std::array<uint32_t, variable_count> variables{};
  uint32_t stored = 0;
};

struct Tracer {
  void run(const Block& block) {
    for (const Statement& statement : block) run(statement);
  }

  void run(const Statement& s) {
    const kernel::Variable& target = variables[s.target];
    const Value source = variables[s.source].get();
    const Index lane = b.global_index();
    const auto branch = [&](const Value& condition) {
      b.when(condition, [&] { run(s.body); }, [&] { run(s.otherwise); });
    };
    switch (s.kind) {
      case Statement::mix: return target.set(target.get() * 5 + source + s.number);
      case Statement::swap: variables[s.source].set(target.get()); return target.set(source);
      case Statement::take_index: return target.set(coordinate(lane, s.number));
      case Statement::look_up: return target.set(table.load(b.index(source % table_length, table_length)));
      case Statement::store: return stored.store(lane, stored.load(lane) * 3 + source);
      case Statement::branch: return branch(equal(source % 3, 0));
      case Statement::index_branch: return branch(coordinate(lane, s.number) < s.number % 23);
      case Statement::loop:
        return b.loop(b.index(source % 4, 4), [&](const Index& i) {
          target.set(target.get() + i);
          run(s.body);
        });
      case Statement::repeat: {
        const kernel::Variable left = b.variable(source % 3 + 1);
        return b.do_while([&] {
          run(s.body);
          left.set(left.get() - 1);
          return left.get() > 0;
        });
      }
      case Statement::keep_across: run(s.body); return target.set(target.get() ^ source);
    }
  }

  const Builder& b;
  kernel::Buffer table = b.global(0, DType::u32, table_length);
  kernel::Buffer stored = b.global(1, DType::u32, lanes);
  std::vector<kernel::Variable> variables;
};

TEST(CpuLockstep, AgreesWithLanesThatRunAlone) {
  const auto device = device::open("cpu");
  std::vector<uint32_t> table(table_length);
  for (int i = 0; i < table_length; ++i) table[i] = table_entry(i);
  for (int seed = 0; seed < (is_full_run() ? 5000 : 300); ++seed) {
    std::mt19937 random(seed);
    Block program = random_block(random, 3);
    for (int i = 0; i < variable_count; ++i) program.push_back({.kind = Statement::store, .source = i});
    std::vector<uint32_t> expected;
    for (int i = 0; i < lanes; ++i) {
      Lane lane{i};
      lane.run(program);
      expected.push_back(lane.stored);
    }
    std::vector<uint32_t> results(lanes);
    std::vector<uint32_t> rows(lanes);
    launch(*device, {lanes / size, size}, {table, results, rows}, [&](const Builder& b) {
      Tracer tracer{b};
      for (int i = 0; i < variable_count; ++i) tracer.variables.push_back(b.variable(b.value(DType::u32, 0)));
      tracer.run(program);
      // This access makes the device see the workgroup as rows.
      const Index lane = b.global_index();
      b.global(2, DType::u32, lanes).store(lane % columns * (lanes / columns) + lane / columns, 1);
    });
    ASSERT_EQ(results, expected) << "seed " << seed;
  }
}

}  // namespace
}  // namespace treadle::testing
