#pragma once

#include <string>

#include "command.h"
#include "treadle/tensor.h"

namespace treadle::cli {

/// A name from a model or a package must not choose a folder. Escaping '%' too keeps names distinct.
std::string escaped_file_name(const std::string& text);

void create_folder(const std::string& path);

/// Describes each of `names` that is among the outputs, and saves it in `folder` unless that is empty.
Exit report_outputs(const NamedTensors& outputs, const std::vector<std::string>& names, const std::string& folder,
                    const Device& device, bool as_json);

}  // namespace treadle::cli
