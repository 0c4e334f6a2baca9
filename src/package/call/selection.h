#pragma once

#include "package/call/call.h"

namespace treadle::package {

/// A verdict for each variant, by rank. None is chosen if none is eligible, or if the one that the caller named is not.
std::vector<VariantVerdict> judge_variants(Call& call);

std::vector<std::string> eligible_variants(const Manifest& manifest, const Request& request,
                                           const WebGpuProfile& device);

/// Throws `InvalidArgument` with each variant's reason if none is chosen.
const Variant& choose_variant(Call& call);

}  // namespace treadle::package
