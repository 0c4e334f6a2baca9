#pragma once

#include "package/contents.h"
#include "treadle/package.h"

namespace treadle::package {

/// Whether `source` is `hf://kernels/OWNER/NAME`, or `OWNER/NAME` where there is no such folder.
bool is_remote(const std::string& source);

/// Brings the package into Hugging Face's cache, checking each file as it comes, and gives its folder there.
std::string fetch_package(const std::string& source, const PackageOptions& options);

}  // namespace treadle::package
