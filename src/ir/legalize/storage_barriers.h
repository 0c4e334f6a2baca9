#pragma once

#include <set>

#include "ir/kernel.h"

namespace treadle::ir {

/// The barriers that may stand between two accesses of a written global, and so must order storage too.
std::set<Id> find_storage_barriers(const Kernel& kernel);

}  // namespace treadle::ir
