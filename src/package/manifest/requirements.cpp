#include "package/manifest/requirements.h"

#include <algorithm>

#include "jinja/strings.h"
#include "treadle/package_tools.h"

namespace treadle::package {

Requirements::Requirements(const Field& field) {
  field.allow({"features", "limits", "subgroupMinSize", "subgroupMatrixConfigs"});
  for (const Field& feature : field["features"].items()) features.insert(jinja::excerpt(feature.text()));
  for (const auto& [name, least] : field["limits"].members()) raise_limit(jinja::excerpt(name), least.integer(0));
  if (field["subgroupMinSize"]) subgroup_min_size = field["subgroupMinSize"].integer(1);
  // The patterns only count on a device that lists its matrix shapes, which wgpu never does.
  for (const Field& pattern : field["subgroupMatrixConfigs"].items())
    pattern.allow({"componentType", "resultComponentType", "M", "N", "K"});
}

void Requirements::raise_limit(const std::string& name, int64_t least) { limits[name] = std::max(limits[name], least); }

std::optional<std::string> Requirements::find_unmet(const WebGpuProfile& device) const {
  for (const std::string& feature : features) {
    if (!device.features.contains(feature)) return formatted("it needs the feature {}", feature);
  }
  for (const auto& [name, least] : limits) {
    const auto limit = device.limits.find(name);
    if (limit == device.limits.end()) return formatted("it needs the limit {}, which the device does not report", name);
    if (limit->second < least) return formatted("it needs {} >= {}, but the device has {}", name, least, limit->second);
  }
  if (device.subgroup_min_size < subgroup_min_size) {
    return formatted(
        "it needs subgroups of at least {}, but the device {}", subgroup_min_size,
        device.subgroup_min_size > 0 ? formatted("promises {}", device.subgroup_min_size) : "reports no size");
  }
  return std::nullopt;
}

}  // namespace treadle::package
