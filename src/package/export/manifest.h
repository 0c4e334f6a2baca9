#pragma once

#include "package/export/operator.h"
#include "package/files/folder.h"

namespace treadle::exporter {

/// manifest.json, and the templates that it names.
package::Files manifest_and_templates(const Operator& op);

}  // namespace treadle::exporter
