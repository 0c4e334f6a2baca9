#include "device/registry.h"

#include <algorithm>
#include <charconv>
#include <mutex>

#include "base/error.h"
#include "base/log.h"
#include "base/system.h"

namespace treadle::device {
namespace {

/// Removes and returns the text up to the first `separator`.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

int parse_count(std::string_view text, std::string_view what) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  require(error == std::errc() && end == text.data() + text.size() && value >= 0, "{} must be a whole number, got '{}'",
          what, text);
  return value;
}

std::vector<Description> devices_or_none(const Backend& backend) {
  try {
    return backend.enumerate();
  } catch (const Unsupported&) {
    return {};
  }
}

std::shared_ptr<Device> open_best() {
  for (const Backend& backend : backends()) {
    if (backend.choice == Choice::by_name_only) continue;
    const std::vector<Description> devices = devices_or_none(backend);
    for (size_t ordinal = 0; ordinal < devices.size(); ++ordinal) {
      if (devices[ordinal].is_software) continue;
      try {
        Settings defaults;
        return backend.open(static_cast<int>(ordinal), defaults);
      } catch (const Error& error) {
        warn(formatted("passing over {} ({}): {}", devices[ordinal].name, devices[ordinal].product, error.what()));
      }
    }
  }
  fail<Unsupported>("no device could be opened");
}

const Backend& find_backend(std::string_view name) {
  std::vector<std::string_view> names{"auto"};
  for (const Backend& backend : backends()) {
    if (backend.name == name) return backend;
    names.push_back(backend.name);
  }
  fail("there is no device '{}'; choose from {}", name, join(names));
}

struct Adopted {
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<Device>, std::less<>> by_name;
};

Adopted& adopted() {
  static Adopted devices;
  return devices;
}

std::shared_ptr<Device> find_adopted(std::string_view name) {
  const std::lock_guard lock(adopted().mutex);
  const auto found = adopted().by_name.find(name);
  return found != adopted().by_name.end() ? found->second : nullptr;
}

}  // namespace

std::optional<std::string> Settings::take(const std::string& key) {
  auto entry = values_.extract(key);
  return entry ? std::optional(std::move(entry.mapped())) : std::nullopt;
}

std::optional<int> Settings::take_integer(const std::string& key) {
  const auto text = take(key);
  return text ? std::optional(parse_count(*text, key)) : std::nullopt;
}

std::shared_ptr<Device> open(std::string_view name) {
  if (name.empty()) return open(environment("TREADLE_DEVICE").value_or("auto"));
  if (name == "auto") return open_best();
  if (auto device = find_adopted(name)) return device;

  std::string_view rest = name;
  std::string_view ordinal_text = take_until(rest, ',');
  const Backend& backend = find_backend(take_until(ordinal_text, ':'));
  std::map<std::string, std::string> values;
  while (!rest.empty()) {
    std::string_view value = take_until(rest, ',');
    const std::string key(take_until(value, '='));
    values[key] = value;
  }
  return with_context(formatted("device '{}'", name), [&] {
    const int ordinal = ordinal_text.empty() ? 0 : parse_count(ordinal_text, "the number after ':'");
    const auto count = std::ssize(backend.enumerate());
    require(ordinal < count, "the last {} device is number {}", backend.name, count - 1);
    Settings settings(std::move(values));
    std::shared_ptr<Device> device = backend.open(ordinal, settings);
    if (!settings.remaining().empty()) fail("it has no setting '{}'", settings.remaining().begin()->first);
    return device;
  });
}

void adopt(std::string name, std::shared_ptr<Device> device) {
  const std::lock_guard lock(adopted().mutex);
  adopted().by_name[std::move(name)] = std::move(device);
}

}  // namespace treadle::device
