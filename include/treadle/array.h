#pragma once

// Arrays under NumPy's names. A function checks its arguments at once, and its result is computed when it is read.
// Axes may count from the end. A host tensor is copied to the device of the other operands, or to the default one.

#include "treadle/array/creation.h"
#include "treadle/array/elementwise.h"
#include "treadle/array/evaluation.h"
#include "treadle/array/indexing.h"
#include "treadle/array/manipulation.h"
#include "treadle/array/products.h"
#include "treadle/array/searching.h"
#include "treadle/array/statistics.h"
#include "treadle/array/types.h"
