#pragma once

#include "command.h"
#include "json.h"
#include "treadle/package_tools.h"

// What the `treadle package` commands share.
namespace treadle::cli {

void declare_hub_options(Arguments& arguments, PackageOptions& options);

/// A package in a folder or on the Hub.
class PackageArguments {
 public:
  void declare(Arguments& arguments);
  Package open() const { return Package::open(source_, options_); }

  bool explains = false;

 private:
  std::string source_;
  PackageOptions options_{.with_checks = true};
};

/// All but the inputs.
void declare_call(Arguments& arguments, PackageCall& call);
void declare_filter(Arguments& arguments, CaseFilter& filter);

/// Reads `[DTYPE:]SIZExSIZE...`. The type is float32 unless it is given.
PortType parse_port_type(const std::string& text);

Device package_device(const CommonOptions& common);

/// Prints why each variant is chosen or not. It fails if some case has no variant.
Exit explain_cases(const Package& package, const std::vector<PackageCase>& cases, const WebGpuProfile& device,
                   bool as_json);

}  // namespace treadle::cli
