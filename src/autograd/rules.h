#pragma once

#include <map>

#include "autograd/site.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"
#include "ops/views.h"

namespace treadle::autograd {

/// Gives the gradients of a node's first inputs. One may be empty, of another float type, or broadcast.
using Rule = Values (*)(const Site& site);

/// By the name of a primitive or a composite.
const std::map<std::string_view, Rule>& rules();

/// Its part for the functions of complex numbers.
std::map<std::string_view, Rule> complex_rules();

/// The details of the composite "custom".
using CustomRule = std::function<Values(const Site&)>;

// The rules that are too long for the table.

Values reindex_rule(const Site& site);
Values gather_rule(const Site& site);
Values scatter_rule(const Site& site);
Values concat_rule(const Site& site);
Values sort_rule(const Site& site);

Values extreme_rule(const Site& site);
Values product_rule(const Site& site);
Values scan_rule(const Site& site);
Values softmax_rule(const Site& site);
Values log_softmax_rule(const Site& site);
Values norm_rule(const Site& site);

Values matmul_rule(const Site& site);
Values conv_rule(const Site& site);
Values conv_transpose_rule(const Site& site);
Values conv_weights_rule(const Site& site);
Values pool_rule(const Site& site);
Values unpool_rule(const Site& site);
Values fft_rule(const Site& site);

Values attention_rule(const Site& site);
Values recurrent_rule(const Site& site);

}  // namespace treadle::autograd
