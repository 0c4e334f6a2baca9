#pragma once

#include <string_view>
#include <vector>

namespace treadle::device::webgpu {

/// Runs of letters, digits and underscores, and single other characters, without comments and white space. They are
/// views of `source`.
std::vector<std::string_view> words_of(std::string_view source);

}  // namespace treadle::device::webgpu
