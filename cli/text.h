#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "treadle/tensor.h"

namespace treadle::cli {

/// Splits `NAME=VALUE` at its first `=`, or throws.
std::pair<std::string, std::string> split_assignment(const std::string& text);

int64_t parse_size(const std::string& text);
double parse_real(const std::string& text);
/// Such as "1000", "500MB" or "1.5 GiB". A letter alone, as in "2G", is a power of 1024.
int64_t parse_bytes(const std::string& text);

/// What follows the last dot, in lower case.
std::string extension_of(const std::string& path);

std::string join(const std::vector<std::string>& items);

/// Such as "1.5 MiB".
std::string describe_bytes(int64_t bytes);

/// Such as "float32 [1, 3]".
std::string describe(const Tensor& tensor);

}  // namespace treadle::cli
