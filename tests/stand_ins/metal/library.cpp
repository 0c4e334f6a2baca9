#include "stand_ins/metal/library.h"

#include <sstream>

#include "base/system.h"
#include "support/temporary_folder.h"

namespace stand_in::metal {
namespace {

std::string complaint_of_clang(const std::string& source) {
  const auto clang = treadle::environment("TREADLE_TEST_CLANG");
  if (!clang || !is_sampled(source)) return {};
  const treadle::testing::TemporaryFolder scratch;
  return complaint_of({*clang, "-x", "clcpp", "-cl-std=clc++2021", "-cl-no-stdinc", "--target=spirv64", "-fsyntax-only",
                       "-Werror", "-Wno-unknown-attributes", "-isystem", KERNEL_HEADERS,
                       scratch.write("kernel.metal", source)});
}

/// One word declares both an array in threadgroup memory and a pointer to it, which no macro can tell apart.
std::string with_static_arrays(const std::string& source) {
  std::istringstream lines(source);
  std::string changed;
  for (std::string line; std::getline(lines, line);)
    changed += (line.starts_with("  threadgroup ") && line.ends_with("];") ? "static" : "") + line + "\n";
  return changed;
}

}  // namespace

Library* Library::compile(const std::string& source, std::string& complaint) {
  auto library = std::make_unique<Library>();
  library->declaration = Declaration::in(source, "[[max_total_threads_per_threadgroup(");
  std::vector<std::string> arguments;
  for (const std::string& parameter : library->declaration.parameters) {
    const std::string attribute = parameter.substr(parameter.find("[[") + 2);
    if (attribute.starts_with("buffer(")) {
      library->slots.push_back(std::stoi(attribute.substr(attribute.find('(') + 1)));
      arguments.push_back(formatted("stand_in::Argument{{&arguments[{}]}}", library->slots.back()));
    } else {
      const std::map<std::string, std::string> inputs{{"threadgroup_position_in_grid]]", "running->group"},
                                                      {"thread_position_in_threadgroup]]", "running->local"}};
      arguments.push_back(inputs.at(attribute));
    }
  }
  complaint = complaint_of_clang(source);
  if (!complaint.empty()) return nullptr;
  const Compiled compiled = compile_for_host(with_static_arrays(source), library->declaration.name, arguments);
  complaint = compiled.complaint;
  if (!complaint.empty()) return nullptr;
  library->entry = load_entry(compiled.library);
  return library.release();
}

const Object::Methods& Library::methods() const {
  static const Methods table{{"newFunctionWithName:", method<&Library::new_function>()},
                             {"maxTotalThreadsPerThreadgroup", method<&Library::max_threads>()}};
  return table;
}

Object* Library::new_function(Object* name) {
  if (retained<String>(name)->text != declaration.name) return nullptr;
  ++references;
  return this;
}

}  // namespace stand_in::metal
