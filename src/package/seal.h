#pragma once

#include "package/contents.h"

namespace treadle::package {

/// The .gitattributes of a new package.
constexpr const char* git_attributes = "# The digests are of these very bytes.\nbuild/** -text\n";

/// The contents' metadata with their name, digests and variants filled in. It checks the syntax of each file.
Metadata sealed_metadata(const Contents& contents);

}  // namespace treadle::package
