// Radix sorts of long rows, least significant digit first. In each pass a workgroup sorts a tile on chip, and writes
// each digit's keys behind those of the earlier tiles. The variants differ in how it learns how many those are.
#include "kernels/histogram/histogram.h"
#include "kernels/scan/scan.h"
#include "kernels/scan/ticket.h"
#include "kernels/sort/radix_tile.h"

namespace treadle::kernels::sorting {
namespace {

/// How a tile learns where its keys go. Each invocation deals with the digit that is its own index.
struct DigitCounts {
  /// Gives the workgroup's tile, counted over all rows.
  std::function<Index(const Builder& k)> take_job;
  /// Is told the count in the job's tile, as soon as that is known.
  std::function<void(const Builder& k, const Index& job, const Value& own)> announce;
  /// The place in the row of the tile's first key with the digit.
  std::function<Value(const Builder& k, const Index& job, const Value& own)> start;
};

/// The keys with lower digits, from the count of each.
Value lower_digits(const Builder& k, const Value& count) {
  return scan_across(k, monoid_of(Reducer::sum, count.dtype()), {count}, k.workgroup_size()).before[0];
}

void build_pass(Recipe& recipe, const Rows& rows, const RadixShape& shape, const Index& pass, const DigitCounts& counts,
                int resident) {
  const Index tiles = ceil_div(rows.length, shape.size());
  const ir::LaunchShape launch{rows.count * tiles, shape.digits, 1, resident};
  recipe.kernel("sort_pass", launch, [&](const Builder& k) {
    RadixTile tile(k, rows, shape);
    const Index job = counts.take_job(k);
    const Index row = job / tiles;
    const Index first = job % tiles * shape.size();
    const Index valid = is_multiple(rows.length, shape.size()) ? shape.size() : rows.length - first;
    const Tuple keys = tile.load(rows.load_key, row, first, valid);
    const Value own = tile.count_keys(keys, pass, valid);
    counts.announce(k, job, own);
    const Value start_in_tile = tile.move_keys(keys);
    // The values are on their way while the earlier tiles are waited for.
    const Tuple values = rows.value_type ? tile.load(rows.load_value, row, first, valid) : Tuple();
    const Value start = counts.start(k, job, own);
    const Buffer shifts = k.shared(start.dtype(), shape.digits);
    shifts.store(k.local_index(), start - cast(start_in_tile, start.dtype()));
    tile.move_values(values);
    k.barrier();

    for (int item = 0; item < shape.items; ++item) {
      const Index place = item * shape.digits + k.local_index();
      const Item moved = tile.at(place);
      const Value shift = shifts.load(k.index(shape.digit(rows.code, moved.key, pass), shape.digits));
      rows.store(k, row, k.index(shift + place, rows.length), moved, place < valid);
    }
  });
}

/// Calls `build` with the rows as each pass reads and writes them. The passes between the first and the last are one
/// repeated kernel, which alternates between the halves of scratch memory.
void for_each_pass(Recipe& recipe, const Rows& rows, int passes, FunctionRef<void(const Rows&, const Index&)> build) {
  if (passes == 1) return build(rows, 0);
  const Index size = rows.count * rows.length;
  const Index both = size * std::min(passes - 1, 2);
  const Memory keys = recipe.scratch(rows.code.word(), both);
  const Memory values = rows.value_type ? recipe.scratch(*rows.value_type, both) : Memory();
  const auto slot = [&](const Index& pass, const Index& row, const Index& place) {
    return pass % 2 * size + row * rows.length + place;
  };
  const auto reading = [&](Rows from, const Index& pass) {
    const auto load_from = [&](const Memory& memory) {
      return [&slot, memory, pass](const Builder& k, const Index& row, const Index& place, const Condition& guard) {
        return memory.in(k).load(slot(pass - 1, row, place), guard);
      };
    };
    from.load_key = load_from(keys);
    from.load_value = load_from(values);
    return from;
  };
  const auto writing = [&](Rows to, const Index& pass) {
    to.store = [&, pass](const Builder& k, const Index& row, const Index& place, const Item& item,
                         const Condition& guard) {
      keys.in(k).store(slot(pass, row, place), item.key, guard);
      if (rows.value_type) values.in(k).store(slot(pass, row, place), item.value, guard);
    };
    return to;
  };
  build(writing(rows, 0), 0);
  if (passes > 2)
    recipe.repeat(passes - 2, [&](const Index& i) { build(writing(reading(rows, i + 1), i + 1), i + 1); });
  build(reading(rows, passes - 1), passes - 1);
}

// A word of onesweep's board has a tile's count, or the place in the row where its keys end, and says which.
constexpr uint32_t has_count = 1U << 30;
constexpr uint32_t has_end = 1U << 31;
constexpr auto board_order = kernel::MemoryOrder::relaxed;

/// Adds up the words of the `earlier` tiles before `slot`, as far back as the first that has its end. Counts are
/// integers, so it does not matter which that is.
Value look_back(const Builder& k, const Buffer& board, const Index& slot, const Index& earlier) {
  constexpr int window = 8;
  const Variable sum = k.variable(k.value(DType::u32, 0));
  const Variable passed = k.variable(k.value(DType::i32, 0));
  k.do_while([&] {
    const Index behind = k.index(passed.get(), earlier + 1);
    std::vector<Value> words;
    for (int i = 1; i <= window; ++i)
      words.push_back(board.load(slot - (behind + i) * k.workgroup_size(), behind + i <= earlier, board_order));
    Value goes_on = k.value(DType::boolean, true);
    Value is_done = ~goes_on;
    for (const Value& word : words) {
      const Value takes = goes_on & (word >= has_count);
      sum.set(sum.get() + select(takes, word, 0));
      passed.set(passed.get() + cast(takes, DType::i32));
      is_done = is_done | (takes & (word >= has_end));
      goes_on = takes & ~is_done;
    }
    return ~is_done;
  });
  return sum.get() & (has_count - 1);
}

/// One kernel counts the digits of all passes, and a pass is then one more, whose tiles look back at each other.
void build_onesweep(Recipe& recipe, const Rows& rows, const Config& config) {
  const RadixShape shape{config.at("digits"), config.at("items")};
  const int passes = shape.passes(rows.code);
  const auto all_digits = [&](const Builder& k, const Index& row, const Index& place, const Condition& guard) {
    const Value key = rows.load_key(k, row, place, guard);
    std::vector<Value> bins;
    for (int pass = 0; pass < passes; ++pass) bins.push_back(shape.digit(rows.code, key, pass) + pass * shape.digits);
    return bins;
  };
  const Memory totals = count_bins(recipe, {rows.count, rows.length, passes * shape.digits, all_digits});

  // Each pass has a line of the board for each tile, and one more for its tickets.
  const Index tiles = ceil_div(rows.length, shape.size());
  const Index jobs = rows.count * tiles;
  const Memory board = recipe.scratch(DType::u32, passes * (jobs + 1) * shape.digits);
  recipe.zero(board);
  for_each_pass(recipe, rows, passes, [&](const Rows& moved, const Index& pass) {
    const auto line = [&](const Index& job) { return (pass * (jobs + 1) + job) * shape.digits; };
    const DigitCounts counts{
        .take_job = [&](const Builder& k) { return take_ticket(k, board.in(k), line(jobs), jobs); },
        .announce =
            [&](const Builder& k, const Index& job, const Value& own) {
              // A row's first tile posts only its end, where every look back stops.
              board.in(k).store(line(job) + k.local_index(), own | has_count, job % tiles > 0, board_order);
            },
        .start =
            [&](const Builder& k, const Index& job, const Value& own) {
              const Index slot = line(job) + k.local_index();
              const Index in_row = (job / tiles * passes + pass) * shape.digits + k.local_index();
              const Variable start = k.variable(own);
              k.when(
                  equal(job % tiles, 0), [&] { start.set(lower_digits(k, totals.in(k).load(in_row))); },
                  [&] { start.set(look_back(k, board.in(k), slot, job % tiles)); });
              board.in(k).store(slot, (start.get() + own) | has_end, true, board_order);
              return cast(start.get(), DType::i32);
            }};
    build_pass(recipe, moved, shape, pass, counts, config.at("resident"));
  });
}

std::vector<Config> onesweep_configurations(const Rows& rows, const Capabilities& capabilities, sym::Hints& hints) {
  const RadixShape usual = RadixShape::largest(rows, capabilities);
  const RadixShape large = RadixShape::largest(rows, capabilities, 2);
  const auto config = [&](int items, int resident) {
    return Config{{"digits", usual.digits}, {"items", items}, {"resident", resident}};
  };
  std::vector configs{config(usual.items, 0), config(usual.items / 2, 0), config(1, 0)};
  // Large tiles write longer runs and look back less, once there are enough of them to fill the device.
  const bool is_long = hints.bucket(rows.length) >= int64_t{2} * capabilities.compute_units * large.size();
  const bool is_light = rows.code.word() == DType::u32 && !rows.value_type;
  if (is_long && large.items == 2 * usual.items) configs.insert(configs.begin(), config(large.items, is_light ? 3 : 0));
  return configs;
}

/// Each tile's count of each digit, summed over the tiles of its row up to and including it.
Memory running_digit_counts(Recipe& recipe, const Rows& rows, const RadixShape& shape, const Index& pass) {
  const Index tiles = ceil_div(rows.length, shape.size());
  const auto digit = [&](const Builder& k, const Index& job, const Index& offset, const Condition& guard) {
    const Index place = job % tiles * shape.size() + offset;
    const Value key = rows.load_key(k, job / tiles, place, guard && place < rows.length);
    return std::vector{select(place < rows.length, shape.digit(rows.code, key, pass), shape.digits)};
  };
  const Memory counts = count_bins(recipe, {rows.count * tiles, shape.size(), shape.digits, digit});

  const DType counter = recipe.hints().decide(rows.length <= INT32_MAX) ? DType::i32 : DType::i64;
  Memory running = recipe.scratch(counter, counts.length);
  const auto slot = [&](const Index& line, const Index& tile) {
    return (line / shape.digits * tiles + tile) * shape.digits + line % shape.digits;
  };
  scan(recipe, {.rows = rows.count * shape.digits,
                .length = tiles,
                .across = true,
                .monoid = monoid_of(Reducer::sum, counter),
                .load =
                    [&](const Builder& k, const Index& line, const Index& tile, const Condition& guard) {
                      return Tuple{cast(counts.in(k).load(slot(line, tile), guard), counter)};
                    },
                .store = [&](const Builder& k, const Index& line, const Index& tile, const Tuple& sum,
                             const Condition& guard) { running.in(k).store(slot(line, tile), sum[0], guard); }});
  return running;
}

/// Each pass first counts its tiles' digits and scans the counts, so no workgroup waits for another.
void build_radix(Recipe& recipe, const Rows& rows, const Config& config) {
  const RadixShape shape{config.at("digits"), config.at("items")};
  const Index tiles = ceil_div(rows.length, shape.size());
  for_each_pass(recipe, rows, shape.passes(rows.code), [&](const Rows& moved, const Index& pass) {
    const Memory running = running_digit_counts(recipe, moved, shape, pass);
    const auto through = [&](const Builder& k, const Index& job, const Condition& guard) {
      return running.in(k).load(job * shape.digits + k.local_index(), guard);
    };
    const DigitCounts counts{.take_job = [](const Builder& k) { return k.workgroup_index(); },
                             .announce = [](const Builder&, const Index&, const Value&) {},
                             .start =
                                 [&](const Builder& k, const Index& job, const Value&) {
                                   const Value in_row = through(k, (job / tiles + 1) * tiles - 1, true);
                                   return lower_digits(k, in_row) + through(k, job - 1, job % tiles > 0);
                                 }};
    build_pass(recipe, moved, shape, pass, counts, 0);
  });
}

}  // namespace

const Variant<Rows> onesweep_sort{
    .name = "onesweep",
    .applies =
        [](const Rows& rows, const Capabilities& capabilities) {
          return capabilities.forward_progress && rows.length < has_count / 2;
        },
    .configurations = onesweep_configurations,
    .build = build_onesweep,
};

const Variant<Rows> radix_sort{
    .name = "radix",
    .applies = [](const Rows&, const Capabilities&) { return Condition(true); },
    .configurations = [](const Rows& rows, const Capabilities& capabilities, sym::Hints&) -> std::vector<Config> {
      const RadixShape shape = RadixShape::largest(rows, capabilities);
      return {{{"digits", shape.digits}, {"items", shape.items}}, {{"digits", 64}, {"items", 2}}};
    },
    .build = build_radix,
};

}  // namespace treadle::kernels::sorting
