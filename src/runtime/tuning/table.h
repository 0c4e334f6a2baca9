#pragma once

#include <map>
#include <set>
#include <string>

#include "treadle/function_ref.h"

// What a tuning file holds. docs/tuning.md gives the format.
namespace treadle::runtime {

/// How far the search for one problem on one device has come.
struct TuningEntry {
  std::string choice;  ///< The fastest candidate, as `VARIANT:KEY=VALUE,...`.
  double microseconds = 0;
  double untuned_microseconds = 0;
  std::set<std::string> tried;

  bool operator==(const TuningEntry&) const = default;
};

/// By device, then by problem.
using TuningTable = std::map<std::string, std::map<std::string, TuningEntry>>;

/// The choice of the search that tried all that the other did and more, or else the faster one.
TuningEntry merged(const TuningEntry& a, const TuningEntry& b);
void merge_into(TuningTable& table, const TuningTable& other);

/// These throw `FileError` for a damaged table, or one of a later format. No text at all is an empty table.
TuningTable parse_tuning(std::string_view text);
TuningTable read_tuning(const std::string& path);
std::string print_tuning(const TuningTable& table);

/// Reads, changes and replaces the file, while other writers wait. A missing file is made.
void update_tuning(const std::string& path, FunctionRef<void(TuningTable&)> change);

/// The text of shipped.json, which the build embeds.
extern const std::string_view shipped_tuning;

}  // namespace treadle::runtime
