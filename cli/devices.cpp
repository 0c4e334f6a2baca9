#include <cstdio>

#include "command.h"
#include "json.h"
#include "text.h"
#include "treadle/device.h"
#include "treadle/error.h"

namespace treadle::cli {
namespace {

struct Entry {
  DeviceInfo info;
  std::vector<std::pair<std::string, std::string>> capabilities;
};

/// A device that is found may still refuse to open.
Entry examine(DeviceInfo info) {
  if (!info.unavailable.empty()) return {info};
  try {
    return {info, Device(info.name).capabilities()};
  } catch (const Error& error) {
    info.unavailable = error.what();
    return {info};
  }
}

std::vector<Entry> find_entries(const std::string& chosen) {
  if (!chosen.empty()) return {{Device(chosen).info(), Device(chosen).capabilities()}};
  std::vector<Entry> entries;
  for (const DeviceInfo& info : list_devices()) entries.push_back(examine(info));
  return entries;
}

Json to_json(const Entry& entry) {
  const DeviceInfo& info = entry.info;
  return Json::object({{"name", info.name},
                       {"available", info.unavailable.empty()},
                       {"reason", info.unavailable},
                       {"product", info.product},
                       {"driver", info.driver},
                       {"memory_bytes", info.memory_bytes},
                       {"is_software", info.is_software},
                       {"capabilities", Json::object({entry.capabilities.begin(), entry.capabilities.end()})}});
}

void print(const Entry& entry) {
  const DeviceInfo& info = entry.info;
  std::vector<std::string> facts{info.product, info.driver};
  if (info.memory_bytes > 0) facts.push_back(describe_bytes(info.memory_bytes));
  if (info.is_software) facts.emplace_back("software, so never chosen by auto");
  if (!info.unavailable.empty()) facts = {"unavailable: " + info.unavailable};
  std::erase(facts, "");
  std::printf("%-13s%s\n", info.name.c_str(), join(facts).c_str());
  for (const auto& [name, value] : entry.capabilities) std::printf("%13s%-22s%s\n", "", name.c_str(), value.c_str());
}

}  // namespace

Action devices(Arguments& /*arguments*/) {
  return [](const CommonOptions& common) {
    std::vector<Json> rows;
    for (const Entry& entry : find_entries(common.device)) {
      rows.push_back(to_json(entry));
      if (!common.json) print(entry);
    }
    if (common.json) Json::array(rows).print();
    return Exit::success;
  };
}

}  // namespace treadle::cli
