#pragma once

#include "package/files/field.h"

namespace treadle::package {

/// The members of `variants`, with each family replaced by the variants that it stands for.
std::vector<Field> expand_families(const Field& variants);

}  // namespace treadle::package
