#include <algorithm>
#include <numeric>
#include <random>

#include "support/devices.h"
#include "treadle/kernel.h"

namespace treadle::testing {
namespace {

TREADLE_DEVICE_SUITE(Collectives, DeviceTest);

/// Composes maps x -> a * x + b modulo 2^16, each packed as a << 16 | b. It does not commute.
template <class Word>
Word composed(const Word& first, const Word& second) {
  return ((first >> 16) * (second >> 16)) << 16 | ((first * (second >> 16) + second) & 0xFFFF);
}

TEST_P(Collectives, MatchSerialLoopsInEveryTeam) {
  constexpr int size = 64;
  constexpr uint32_t same_map = 1 << 16;
  std::mt19937 random(1);
  std::vector<uint32_t> maps(size);
  for (uint32_t& map : maps) map = random() | same_map;
  const Device device(device_name());

  for (const int team : {4, size}) {
    const Kernel collectives(device, "collectives", {.workgroup_size = size}, [&](const kernel::Builder& k) {
      const kernel::Value map = k.global(0, DType::u32, size).load(k.local_index());
      const auto compose = [](const kernel::Value& a, const kernel::Value& b) { return composed(a, b); };
      const std::array results{reduce(k, team, map, compose), inclusive_scan(k, team, map, same_map, compose),
                               exclusive_scan(k, team, map, same_map, compose), sort(k, team, {map & 7, map}).value};
      for (int i = 0; i < 4; ++i) k.global(1, DType::u32, 4 * size).store(i * size + k.local_index(), results[i]);
    });
    const Tensor out = Tensor(std::vector<uint32_t>(size_t{4} * size), {4, size}).to(device);
    collectives.launch({Tensor(maps, {size}).to(device), out});

    std::vector<uint32_t> expected(size_t{4} * size);
    for (int first = 0; first < size; first += team) {
      const auto row = [&](ptrdiff_t i) { return expected.begin() + i * size + first; };
      const auto begin = maps.begin() + first;
      std::inclusive_scan(begin, begin + team, row(1), composed<uint32_t>);
      std::fill_n(row(0), team, row(1)[team - 1]);
      std::exclusive_scan(begin, begin + team, row(2), same_map, composed<uint32_t>);
      std::copy_n(begin, team, row(3));
      std::ranges::stable_sort(row(3), row(3) + team, {}, [](uint32_t map) { return map & 7; });
    }
    EXPECT_EQ(out.to_vector<uint32_t>(), expected) << "teams of " << team;
  }
}

}  // namespace
}  // namespace treadle::testing
