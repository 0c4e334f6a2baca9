#include "support/ptxas.h"

#include <gtest/gtest.h>

#include "base/file.h"
#include "base/format.h"
#include "base/system.h"
#include "ir/passes/passes.h"
#include "ir/trace.h"
#include "support/programs.h"
#include "support/temporary_folder.h"

namespace treadle::testing {
namespace {

bool is_clean(const std::string& log) {
  const auto has = [&](std::string_view text) { return log.find(text) != std::string::npos; };
  return has(" 0 bytes spill stores") && !has("warning") && !has("Performance Loss") && !has("serialized") &&
         !has("injected");
}

}  // namespace

const std::string& ptxas_path() {
  static const std::string path = find_program(
      "ptxas", formatted("{}/bin:{}:/usr/local/cuda/bin", environment("CUDA_HOME").value_or("/usr"), search_path()));
  return path;
}

bool has_ptxas() { return !ptxas_path().empty(); }

Assembly assemble(const ir::Kernel& traced, int sm) {
  Assembly assembly{ptx::emit(ir::lower(traced, ptx::capabilities_of(sm)), {sm}).text};
  if (!has_ptxas()) return assembly;
  const TemporaryFolder scratch;
  const std::string stem = formatted("{}/{}_sm{}_{:.8}", environment("TREADLE_TEST_KEEP_PTX").value_or(scratch.path()),
                                     traced.name, sm, digest_of(traced));
  write_file(stem + ".ptx", assembly.ptx);
  const std::string architecture = formatted("-arch=sm_{}{}", sm, sm == 90 ? "a" : "");
  const bool assembled =
      run_program({ptxas_path(), "-v", architecture, stem + ".ptx", "-o", stem + ".cubin"}, stem + ".log");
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
