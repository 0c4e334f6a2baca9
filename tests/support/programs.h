#pragma once

#include <string>
#include <vector>

namespace treadle::testing {

/// The value of PATH.
std::string search_path();

/// The program's path in the first of `folders`, separated by colons, that has it; empty if none has.
std::string find_program(const std::string& name, const std::string& folders = search_path());

/// Whether the program succeeded. All that it prints goes to the file.
bool run_program(std::vector<std::string> command, const std::string& log_path);

}  // namespace treadle::testing
