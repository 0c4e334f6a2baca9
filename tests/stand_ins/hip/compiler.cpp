// Stands in for libhiprtc. Where TREADLE_TEST_HIPRTC names the real one, that compiles a sample too.
#include <cstring>

#include "base/system.h"
#include "device/hip/runtime.h"
#include "stand_ins/common/checks.h"
#include "stand_ins/common/host_kernel.h"
#include "stand_ins/hip/code_object.h"

using treadle::device::hip::Result;

struct _hiprtcProgram {
  std::string source;
  std::string log;
  std::string code;
};

namespace stand_in::hip {
namespace {

std::string complaint_of_hiprtc(const std::string& library, const std::string& source, int count,
                                const char** options) {
  const treadle::SharedLibrary hiprtc(library);
  treadle::device::hip::Runtime real{};
#define STAND_IN_BIND(symbol, ...) hiprtc.bind(real.symbol, #symbol);
  TREADLE_HIPRTC_FUNCTIONS(STAND_IN_BIND)
  _hiprtcProgram* program = nullptr;
  expect(real.hiprtcCreateProgram(&program, source.c_str(), "kernel.hip", 0, nullptr, nullptr) == Result::success,
         "hiprtc did not start");
  const bool compiled = real.hiprtcCompileProgram(program, count, options) == Result::success;
  size_t log_bytes = 0, code_bytes = 0;
  real.hiprtcGetProgramLogSize(program, &log_bytes);
  std::string log(log_bytes, '\0');
  if (log_bytes > 0) real.hiprtcGetProgramLog(program, log.data());
  if (compiled) real.hiprtcGetCodeSize(program, &code_bytes);
  real.hiprtcDestroyProgram(&program);
  return code_bytes > 0 ? "" : "hiprtc failed: " + log;
}

std::string build(_hiprtcProgram& program, int count, const char** options) {
  const auto hiprtc = treadle::environment("TREADLE_TEST_HIPRTC");
  if (hiprtc && is_sampled(program.source)) {
    if (std::string complaint = complaint_of_hiprtc(*hiprtc, program.source, count, options); !complaint.empty())
      return complaint;
  }
  const Declaration declaration = Declaration::in(program.source, "__launch_bounds__(");
  CodeObject header{.workgroup_size = static_cast<unsigned>(declaration.workgroup_size)};
  declaration.name.copy(header.function.data(), header.function.size() - 1);
  constexpr std::string_view target = "--offload-arch=";
  for (const std::string_view option : std::vector<const char*>(options, options + count)) {
    if (option.starts_with(target))
      option.copy(header.architecture.data(), header.architecture.size() - 1, target.size());
  }
  std::vector<std::string> arguments;
  for (const std::string& parameter : declaration.parameters) {
    const auto has = [&](std::string_view text) { return parameter.find(text) != std::string::npos; };
    header.parameters.at(arguments.size()) = has("*") ? '*' : has("64 ") ? '8' : '4';
    arguments.push_back(formatted("stand_in::Argument{{arguments[{}]}}", arguments.size()));
  }
  const Compiled compiled =
      compile_for_host("#include \"hip_on_host.h\"\n" + program.source, declaration.name, arguments);
  header.library_bytes = compiled.library.size();
  program.code = std::string(reinterpret_cast<const char*>(&header), sizeof header) + compiled.library;
  return compiled.complaint;
}

}  // namespace

STAND_IN_API Result hiprtcCreateProgram(_hiprtcProgram** program, const char* source, const char*, int, const char**,
                                        const char**) {
  *program = new _hiprtcProgram{source};
  return Result::success;
}

STAND_IN_API Result hiprtcCompileProgram(_hiprtcProgram* program, int count, const char** options) {
  program->log = build(*program, count, options);
  return program->log.empty() ? Result::success : Result::invalid_value;
}

STAND_IN_API Result hiprtcGetProgramLogSize(_hiprtcProgram* program, size_t* size) {
  *size = program->log.size() + 1;
  return Result::success;
}

STAND_IN_API Result hiprtcGetProgramLog(_hiprtcProgram* program, char* log) {
  std::memcpy(log, program->log.c_str(), program->log.size() + 1);
  return Result::success;
}

STAND_IN_API Result hiprtcGetCodeSize(_hiprtcProgram* program, size_t* size) {
  *size = program->code.size();
  return Result::success;
}

STAND_IN_API Result hiprtcGetCode(_hiprtcProgram* program, char* code) {
  program->code.copy(code, program->code.size());
  return Result::success;
}

STAND_IN_API Result hiprtcDestroyProgram(_hiprtcProgram** program) {
  delete *program;
  return Result::success;
}

}  // namespace stand_in::hip
