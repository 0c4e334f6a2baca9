#pragma once

#include "package/manifest/manifest.h"

// The fields that several levels of a manifest have.
namespace treadle::package {

/// Of ports, bindings or intermediates, where each is looked for among the others.
constexpr size_t most_names = 256;

DType read_dtype(const Field& field);
/// The members of a map whose keys are identifiers.
std::vector<std::pair<std::string, Field>> named_members(const Field& field, size_t most = SIZE_MAX);
std::vector<Formula> read_conditions(const Field& field);
jinja::Object read_tunables(const Field& field);
Derivations read_derivations(const Field& field, const Manifest& manifest);

}  // namespace treadle::package
