#include "runtime/tuning/table.h"

#include <algorithm>
#include <tuple>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/file.h"
#include "base/file_lock.h"

namespace treadle::runtime {
namespace {

using nlohmann::json;

constexpr std::string_view format_name = "treadle-tuning";
constexpr int format_version = 1;

const json& member_of(const json& object, const char* name, bool (json::*has_type)() const noexcept,
                      std::string_view type) {
  const auto found = object.find(name);
  require<FileError>(found != object.end() && ((*found).*has_type)(), "expected \"{}\", {}", name, type);
  return *found;
}

TuningEntry parse_entry(const json& fields) {
  TuningEntry entry{member_of(fields, "choice", &json::is_string, "a string").get<std::string>(),
                    member_of(fields, "microseconds", &json::is_number, "a number").get<double>(),
                    member_of(fields, "untuned_microseconds", &json::is_number, "a number").get<double>()};
  for (const json& candidate : member_of(fields, "tried", &json::is_array, "a list")) {
    require<FileError>(candidate.is_string(), "expected only strings in \"tried\"");
    entry.tried.insert(candidate.get<std::string>());
  }
  return entry;
}

}  // namespace

TuningEntry merged(const TuningEntry& a, const TuningEntry& b) {
  const bool a_saw_all = std::ranges::includes(a.tried, b.tried);
  const bool b_saw_all = std::ranges::includes(b.tried, a.tried);
  const auto rank = [](const TuningEntry& entry) {
    return std::tie(entry.microseconds, entry.choice, entry.untuned_microseconds);
  };
  const bool a_wins = a_saw_all != b_saw_all ? a_saw_all : rank(a) < rank(b);
  TuningEntry result = a_wins ? a : b;
  const TuningEntry& loser = a_wins ? b : a;
  result.tried.insert(loser.tried.begin(), loser.tried.end());
  return result;
}

void merge_into(TuningTable& table, const TuningTable& other) {
  for (const auto& [device, problems] : other) {
    for (const auto& [problem, entry] : problems) {
      TuningEntry& own = table[device].try_emplace(problem, entry).first->second;
      own = merged(own, entry);
    }
  }
}

TuningTable parse_tuning(std::string_view text) {
  if (text.empty()) return {};
  const json root = json::parse(text.begin(), text.end(), nullptr, false);
  require<FileError>(!root.is_discarded(), "this is not a tuning file, or it is damaged: expected JSON");
  require<FileError>(root.contains("format") && root["format"] == std::string(format_name),
                     "this is not a tuning file: expected \"format\": \"{}\"", format_name);
  const auto version = member_of(root, "version", &json::is_number_integer, "a whole number").get<int64_t>();
  require<FileError>(version == format_version, "it has format version {}, but this Treadle reads {}; use a later one",
                     version, format_version);
  TuningTable table;
  for (const auto& device : member_of(root, "devices", &json::is_object, "an object").items()) {
    require<FileError>(device.value().is_object(), "expected an object of problems for the device '{}'", device.key());
    for (const auto& problem : device.value().items())
      table[device.key()][problem.key()] = with_context(problem.key(), [&] { return parse_entry(problem.value()); });
  }
  return table;
}

TuningTable read_tuning(const std::string& path) {
  const SharedBytes file = map_file(path);
  return with_context(path, [&] { return parse_tuning(file.view); });
}

std::string print_tuning(const TuningTable& table) {
  json root{{"format", format_name}, {"version", format_version}, {"devices", json::object()}};
  for (const auto& [device, problems] : table) {
    for (const auto& [problem, entry] : problems) {
      root["devices"][device][problem] = {{"choice", entry.choice},
                                          {"microseconds", entry.microseconds},
                                          {"untuned_microseconds", entry.untuned_microseconds},
                                          {"tried", entry.tried}};
    }
  }
  try {
    return root.dump(1) + "\n";
  } catch (const json::type_error&) {
    fail("the names of problems and of their settings must be UTF-8");
  }
}

void update_tuning(const std::string& path, FunctionRef<void(TuningTable&)> change) {
  const FileLock lock(path);
  TuningTable table = read_tuning(path);
  change(table);
  write_file(path, print_tuning(table));
}

}  // namespace treadle::runtime
