#pragma once

#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/math.h"
#include "support/devices.h"
#include "support/launch.h"
#include "treadle/kernel/builder.h"

// The conformance suite holds every back end to the meaning of the IR. Run it with --gtest_filter='On/Device*'.
namespace treadle::testing {

using kernel::Buffer;
using kernel::Builder;
using kernel::Condition;
using kernel::Index;
using kernel::MemoryOrder;
using kernel::Value;
using kernel::Variable;

/// What outputs hold before a launch. No test expects it of an element that is written.
constexpr int32_t poison = -0x21524111;

inline std::vector<int32_t> poisoned(int64_t count) { return std::vector<int32_t>(count, poison); }

template <class T = int32_t>
std::vector<T> tabulate(int count, std::type_identity_t<FunctionRef<T(int)>> element) {
  std::vector<T> elements(count);
  for (int i = 0; i < count; ++i) elements[i] = element(i);
  return elements;
}

/// Bits that look random, and are the same in every run.
constexpr uint64_t scrambled(uint64_t seed) {
  const uint64_t mixed = (seed + 1) * 0x9E3779B97F4A7C15ULL;
  return (mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9ULL;
}

/// An integer from -4 to 4, which every type holds exactly.
constexpr int small_integer(uint64_t seed) { return static_cast<int>((scrambled(seed) >> 40) % 9) - 4; }

/// Names the first element that differs, and counts the rest.
template <class T>
::testing::AssertionResult same(const std::vector<T>& actual, const std::vector<T>& expected) {
  if (actual.size() != expected.size()) return ::testing::AssertionFailure() << "the lengths differ";
  std::string first;
  int wrong = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] != expected[i] && wrong++ == 0) first = formatted("[{}] is {}, not {}", i, actual[i], expected[i]);
  }
  if (wrong == 0) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << formatted("{} of {} are wrong; {}", wrong, actual.size(), first);
}

}  // namespace treadle::testing
