#include "support/ptxas.h"

#include <sstream>

#include <fcntl.h>
#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/format.h"
#include "base/system.h"
#include "ir/passes/passes.h"
#include "ir/trace.h"
#include "support/temporary_folder.h"

namespace treadle::testing {
namespace {

std::string find_ptxas() {
  std::istringstream folders(formatted("{}/bin:{}:/usr/local/cuda/bin", environment("CUDA_HOME").value_or("/usr"),
                                       environment("PATH").value_or("/usr/bin")));
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (access((folder + "/ptxas").c_str(), X_OK) == 0) return folder + "/ptxas";
  }
  return "";
}

const std::string& ptxas_path() {
  static const std::string path = find_ptxas();
  return path;
}

bool run(std::vector<std::string> command, const std::string& log_path) {
  std::vector<char*> arguments;
  for (std::string& argument : command) arguments.push_back(argument.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log_path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t child = 0;
  int status = -1;
  if (posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ) == 0) waitpid(child, &status, 0);
  posix_spawn_file_actions_destroy(&actions);
  return status == 0;
}

bool is_clean(const std::string& log) {
  const auto has = [&](std::string_view text) { return log.find(text) != std::string::npos; };
  return has(" 0 bytes spill stores") && !has("warning") && !has("Performance Loss") && !has("serialized") &&
         !has("injected");
}

}  // namespace

bool has_ptxas() { return !ptxas_path().empty(); }

Assembly assemble(const ir::Kernel& traced, int sm) {
  Assembly assembly{ptx::emit(ir::lower(traced, ptx::capabilities_of(sm)), {sm}).text};
  if (!has_ptxas()) return assembly;
  const TemporaryFolder scratch;
  const std::string stem = formatted("{}/{}_sm{}_{:.8}", environment("TREADLE_TEST_KEEP_PTX").value_or(scratch.path()),
                                     traced.name, sm, digest_of(traced));
  write_file(stem + ".ptx", assembly.ptx);
  const std::string architecture = formatted("-arch=sm_{}{}", sm, sm == 90 ? "a" : "");
  const bool assembled = run({ptxas_path(), "-v", architecture, stem + ".ptx", "-o", stem + ".cubin"}, stem + ".log");
  assembly.log = map_file(stem + ".log").view;
  EXPECT_TRUE(assembled && is_clean(assembly.log)) << traced.name << " for sm_" << sm << ":\n" << assembly.log;
  if (const size_t used = assembly.log.find("Used "); used != std::string::npos)
    assembly.registers = std::stoi(assembly.log.substr(used + 5));
  return assembly;
}

Assembly assemble(const ir::LaunchShape& shape, int sm, const std::function<void(const kernel::Builder&)>& body,
                  DType index_type) {
  return assemble(ir::trace("test", shape, index_type, ptx::capabilities_of(sm), body), sm);
}

}  // namespace treadle::testing
