#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "base/format.h"

#define STAND_IN_API extern "C" __attribute__((visibility("default")))

namespace stand_in {

using treadle::formatted;

/// Ends the process unless `holds`: a real driver might go on, and give wrong results.
void expect(bool holds, std::string_view broken_rule);

/// Every call of a stand-in holds this, so the kernels of all streams take turns.
std::unique_lock<std::recursive_mutex> exclusively();

/// Whether this code also goes to the vendor's compiler: one in sixteen does, or all with TREADLE_TEST_FULL.
bool is_sampled(std::string_view code);

/// Empty if the program succeeds, and else what it printed.
std::string complaint_of(const std::vector<std::string>& command);

/// An error that TREADLE_TEST_PLANT, as "old => new", asks to have put in the code that Treadle emits.
struct Plant {
  std::string old_text;
  std::string new_text;
};
Plant planted_error();

}  // namespace stand_in
