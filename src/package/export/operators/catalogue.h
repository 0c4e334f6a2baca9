#pragma once

#include "package/export/cases.h"

// The cases of test.json and bench.json. The benchmarks have the shapes of the published packages'.
namespace treadle::exporter {

std::vector<TestCase> rnn_tests();
std::vector<BenchCase> rnn_benchmarks();
std::vector<TestCase> pool_tests();
std::vector<BenchCase> pool_benchmarks();

}  // namespace treadle::exporter
