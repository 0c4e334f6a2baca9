#pragma once

#include <map>
#include <optional>
#include <set>

#include "package/files/field.h"

namespace treadle {
struct WebGpuProfile;
}

namespace treadle::package {

/// What a manifest, a variant or a test needs of the device.
struct Requirements {
  Requirements() = default;
  explicit Requirements(const Field& field);

  void raise_limit(const std::string& name, int64_t least);
  /// The first thing that the device lacks, in words.
  std::optional<std::string> find_unmet(const WebGpuProfile& device) const;

  std::set<std::string> features;
  std::map<std::string, int64_t> limits;
  int64_t subgroup_min_size = 0;
};

}  // namespace treadle::package
