#pragma once

#include "package/manifest/manifest.h"

namespace treadle::package {

/// Reads the variants of `root`, once the rest of `manifest` is known.
std::vector<Variant> read_variants(const Field& root, const Manifest& manifest);

/// Whether it can be a WGSL type, and so nothing more than one.
bool is_type_spelling(std::string_view text);

}  // namespace treadle::package
