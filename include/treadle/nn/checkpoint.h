#pragma once

#include "treadle/tensor.h"

namespace treadle::nn {

/// Writes a safetensors file with a checksum for each tensor: whole or not at all, and through to the disk.
TREADLE_API void save_checkpoint(const std::string& path, const NamedTensors& state);

/// Assigns to each tensor of `state` from a safetensors file. Throws `FileError`, and then assigns to none, if one is
/// missing, damaged, or of another shape or kind; or if the file has others, unless it `allows_extra`.
TREADLE_API void load_checkpoint(const std::string& path, const NamedTensors& state, bool allows_extra = false);

/// Several states as one, in which a name is that of its part, a dot, and its own.
TREADLE_API NamedTensors join_states(const std::map<std::string, NamedTensors>& parts);

}  // namespace treadle::nn
