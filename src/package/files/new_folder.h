#pragma once

#include "package/files/folder.h"

namespace treadle::package {

/// Makes a folder of `files` appear whole, or not at all. It may replace an empty one, and leaves alone one that has
/// these very files already. Throws `FileError` for any other.
void write_new_folder(const std::string& path, const Files& files);

}  // namespace treadle::package
