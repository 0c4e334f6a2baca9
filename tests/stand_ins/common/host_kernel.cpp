#include "stand_ins/common/host_kernel.h"

#include <sstream>

#include "base/file.h"
#include "base/system.h"
#include "stand_ins/common/checks.h"
#include "support/temporary_folder.h"

namespace stand_in {

using treadle::testing::TemporaryFolder;

Declaration Declaration::in(const std::string& source, std::string_view bound) {
  const size_t size = source.find(bound) + bound.size();
  const size_t open = source.find('(', size);
  const size_t name = source.rfind(' ', open) + 1;
  Declaration declaration{source.substr(name, open - name), std::stoi(source.substr(size))};
  std::istringstream list(source.substr(open + 1, source.find(") {", open) - open - 1));
  for (std::string parameter; std::getline(list, parameter, ',');) declaration.parameters.push_back(parameter);
  return declaration;
}

Compiled compile_for_host(std::string source, const std::string& function, const std::vector<std::string>& arguments) {
  const auto [old_text, new_text] = planted_error();
  for (size_t at = 0; !old_text.empty() && (at = source.find(old_text, at)) != std::string::npos; at += new_text.size())
    source.replace(at, old_text.size(), new_text);
  source += formatted(
      "STAND_IN_ENTRY void run(stand_in::Invocation* running, void** arguments) {{ stand_in::self = running; {}({}); "
      "}}\n",
      function, treadle::join(arguments));
  const TemporaryFolder scratch;
  const std::string library = scratch.path() + "/kernel.so";
  // What C++ leaves undefined, a GPU's compiler may get wrong, so it traps here.
  const std::string complaint = complaint_of(
      {HOST_COMPILER, "-std=c++17", "-Og", "-w", "-ffp-contract=off", "-fsanitize=signed-integer-overflow,alignment",
       "-fsanitize-undefined-trap-on-error", "-fvisibility=hidden", "-fPIC", "-shared", "-pipe", "-I", KERNEL_HEADERS,
       R"(-DSTAND_IN_ENTRY=extern "C" __attribute__((visibility("default"))))", scratch.write("kernel.cpp", source),
       "-o", library});
  return {complaint.empty() ? std::string(treadle::map_file(library).view) : "", complaint};
}

Entry* load_entry(std::string_view library) {
  const TemporaryFolder scratch;
  Entry* entry = nullptr;
  treadle::SharedLibrary(scratch.write("kernel.so", library)).bind(entry, "run");
  return entry;
}

}  // namespace stand_in
