#include "stand_ins/common/checks.h"

#include <cstdio>
#include <cstdlib>

#include "base/file.h"
#include "base/system.h"
#include "support/programs.h"
#include "support/temporary_folder.h"

namespace stand_in {

void expect(bool holds, std::string_view broken_rule) {
  if (holds) return;
  std::fputs(formatted("stand-in: {}\n", broken_rule).c_str(), stderr);
  std::abort();
}

std::unique_lock<std::recursive_mutex> exclusively() {
  static auto* const mutex = new std::recursive_mutex;
  return std::unique_lock(*mutex);
}

bool is_sampled(std::string_view code) {
  return treadle::environment("TREADLE_TEST_FULL") || std::hash<std::string_view>()(code) % 16 == 0;
}

std::string complaint_of(const std::vector<std::string>& command) {
  const treadle::testing::TemporaryFolder scratch;
  const std::string log = scratch.write("log", "");
  if (treadle::testing::run_program(command, log)) return {};
  return formatted("{} failed: {}", command[0], treadle::map_file(log).view);
}

Plant planted_error() {
  constexpr std::string_view arrow = " => ";
  const std::string text = treadle::environment("TREADLE_TEST_PLANT").value_or(std::string(arrow));
  return {text.substr(0, text.find(arrow)), text.substr(text.find(arrow) + arrow.size())};
}

}  // namespace stand_in
