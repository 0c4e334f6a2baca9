#include "device/cuda/cubin.h"

#include <gtest/gtest.h>

#include "base/file.h"
#include "base/format.h"
#include "support/programs.h"
#include "support/ptxas.h"
#include "support/temporary_folder.h"

namespace treadle::device::cuda {
namespace {

/// Compiled as the driver's linker would: a kernel that holds `values` floats at once in at most 32 registers.
std::string cubin_holding(int values) {
  std::string body;
  for (int i = 0; i < values; ++i) body += formatted("ld.volatile.global.f32 f{}, [at+{}];\n", i, 4 * i);
  for (int i = 0; i < values; ++i) body += formatted("st.volatile.global.f32 [at+{}], f{};\n", 4 * i, values - 1 - i);
  const testing::TemporaryFolder folder;
  const std::string stem = folder.path() + "/kernel";
  write_file(stem + ".ptx", formatted(".version 7.0\n.target sm_80\n.address_size 64\n"
                                      ".visible .entry hold(.param .u64 array) .maxnreg 32 {{\n"
                                      ".reg .f32 f<{}>;\n.reg .u64 at;\nld.param.u64 at, [array];\n{}}}\n",
                                      values, body));
  EXPECT_TRUE(testing::run_program({testing::ptxas_path(), "-c", "-arch=sm_80", stem + ".ptx", "-o", stem + ".cubin"},
                                   stem + ".log"));
  return std::string(map_file(stem + ".cubin").view);
}

TEST(Cubin, ShowsWhetherRegistersSpill) {
  if (!testing::has_ptxas()) GTEST_SKIP() << "no ptxas";
  const std::string small = cubin_holding(8);
  EXPECT_TRUE(is_cubin(small));
  EXPECT_FALSE(uses_stack(small));
  EXPECT_TRUE(uses_stack(cubin_holding(64)));
  EXPECT_TRUE(uses_stack(small.substr(0, 100)));
}

}  // namespace
}  // namespace treadle::device::cuda
