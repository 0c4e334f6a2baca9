#pragma once

#include "package/call/request.h"
#include "package/manifest/manifest.h"

// What test.json and bench.json have in common.
namespace treadle::package {

/// The cases of `file` that the filter lets through.
std::vector<Field> select_cases(const Field& file, const CaseFilter& filter, const Manifest& manifest);

/// An output's shape is part of the call only where the manifest cannot infer one.
PackageCase read_case(const Field& test_case, const Manifest& manifest);

PortType read_port_type(const Field& tensor);

/// A host tensor from its `data` or `dist`; with neither, seeded noise. `file` has the arrays that `$ref` names.
Tensor make_tensor(const Field& tensor, const Field& file);
NamedTensors make_inputs(const Field& test_case, const Field& file);

}  // namespace treadle::package
