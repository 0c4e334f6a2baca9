#pragma once

#include "jinja/value.h"
#include "treadle/package_tools.h"

namespace treadle::package {

/// A call, as far as a manifest can see it: all but the elements of its tensors.
struct Request {
  Request() = default;
  Request(PortTypes inputs, const PackageCall& call);

  PortTypes inputs;
  std::map<std::string, OutputRequest> outputs;
  jinja::Object attributes;
  jinja::Object arguments;
  jinja::Object tunables;
  std::string variant;
};

jinja::Value to_jinja(const PackageValue& value);
/// Throws for an object or a null.
PackageValue from_jinja(const jinja::Value& value);

}  // namespace treadle::package
