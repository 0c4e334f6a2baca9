#pragma once

#include "ir/capabilities.h"
#include "ir/kernel.h"
#include "symbolic/analysis.h"

namespace treadle::ir {

/// The passes that keep indices symbolic: `specialize`, `promote_arrays`, `vectorize` and `remove_dead_code`.
Kernel simplify(const Kernel& traced, const Capabilities& capabilities);

/// All the passes that every target needs. The result has no `index`, `bind` or transcendental instruction.
Kernel lower(const Kernel& traced, const Capabilities& capabilities);

/// Gives values to symbols, which then stop being arguments. Unrolls the loops that ask for it, once their counts are
/// known, and drops branches that are never taken.
Kernel specialize(const Kernel& kernel, const Capabilities& capabilities, const sym::Bindings& values = {});

/// Turns private arrays that have only constant indices into variables.
Kernel promote_arrays(const Kernel& kernel, const Capabilities& capabilities);

/// Merges loads, and stores, of neighbouring elements whose first is provably aligned.
Kernel vectorize(const Kernel& kernel, const Capabilities& capabilities);

/// Turns symbolic indices into integer arithmetic.
Kernel lower_indices(const Kernel& kernel, const Capabilities& capabilities);

Kernel remove_dead_code(Kernel kernel);

}  // namespace treadle::ir
