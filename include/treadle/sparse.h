#pragma once

// Sparse matrices on a device, and solvers for them.

#include "treadle/sparse/iterative.h"
#include "treadle/sparse/matrix.h"
#include "treadle/sparse/matrix_market.h"
