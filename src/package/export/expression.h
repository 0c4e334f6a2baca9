#pragma once

#include "package/export/parameters.h"

// Symbolic integers in the expression language of manifests and templates, where `/` is a real division.
namespace treadle::exporter {

std::string spell(const sym::Expr& expr, const Symbols& symbols);
std::string spell(const sym::Condition& condition, const Symbols& symbols);

/// Conditions that all hold just where `condition` does.
std::vector<sym::Condition> conjuncts(const sym::Condition& condition);

}  // namespace treadle::exporter
