#include <cstdio>
#include <map>
#include <new>

#include <CLI/CLI.hpp>

#include "command.h"
#include "treadle/error.h"

namespace treadle::cli {
namespace {

struct Command {
  const char* name;
  const char* summary;
  Action (*declare)(Arguments&);
};

constexpr Command commands[] = {
    {"devices", "List the devices, and why a back end has none", devices},
    {"run", "Run an ONNX model", run},
    {"check", "Run ONNX test directories and compare the outputs", check},
    {"inspect", "Print a model's plan: its kernels, memory and work on the host", inspect},
    {"bench", "Measure a model's latency", bench},
    {"profile", "Time each of a model's kernels", profile},
    {"generate", "Write text with a language model, or chat with it", generate},
    {"serve", "Serve a language model over OpenAI's HTTP interface", serve},
    {"solve", "Solve a sparse linear system from a Matrix Market file", solve},
    {"tune", "Search for a model's fastest kernels, and write them to a tuning file", tune},
    {"tuning", "Show tuning files, or merge them", tuning},
    {"selftest", "Check every kernel family on a device, as a report for a bug", selftest},
    {"cache", "Show or clear the cache of compiled kernels", cache},
};

constexpr Command package_commands[] = {
    {"verify", "Compare a package's files with their digests", package_verify},
    {"test", "Run test.json on every eligible variant", package_test},
    {"bench", "Time bench.json beside the built-in kernel, and search the tunables", package_bench},
    {"run", "Run a package on arrays", package_run},
    {"render", "Print a variant's WGSL for given shapes and device limits", package_render},
    {"pull", "Fetch a package from Hugging Face's Hub", package_pull},
    {"init", "Start a package", package_init},
    {"seal", "Write a package's metadata.json", package_seal},
    {"export", "Write built-in kernels as a package", package_export},
};

bool is_positional(const std::string& name) { return !name.starts_with('-'); }

Exit dispatch(int count, char** words) {
  CLI::App app("Treadle: GPU compute that needs only the driver.", "treadle");
  app.set_version_flag("--version", "treadle " TREADLE_VERSION);
  app.require_subcommand(0, 1);
  CommonOptions common;
  std::map<const CLI::App*, Action> actions;
  const auto add = [&](CLI::App& parent, const Command& command, const char* devices) {
    CLI::App* subcommand = parent.add_subcommand(command.name, command.summary);
    Arguments arguments(*subcommand);
    actions[subcommand] = command.declare(arguments);
    arguments.text("-d,--device", "NAME", common.device, devices);
    arguments.flag("--json", common.json, "Print the result as JSON");
  };
  for (const Command& command : commands)
    add(app, command, "Such as cuda:1 or cpu; by default TREADLE_DEVICE, else auto");
  CLI::App& package =
      *app.add_subcommand("package", "Check, run and write WebGPU kernel packages")->require_subcommand(0, 1);
  for (const Command& command : package_commands) add(package, command, "A WebGPU device, such as webgpu:1");
  try {
    app.parse(count, words);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? Exit::success : Exit::wrong_call;
  }
  const CLI::App* chosen = &app;
  while (!chosen->get_subcommands().empty()) chosen = chosen->get_subcommands().front();
  if (!actions.contains(chosen)) {
    std::fputs(app.help().c_str(), stderr);
    return Exit::wrong_call;
  }
  const Exit exit = actions.at(chosen)(common);
  if (std::fflush(stdout) != 0 || std::ferror(stdout)) throw FileError("cannot write to standard output");
  return exit;
}

}  // namespace

void Arguments::flag(const std::string& name, bool& value, const std::string& help) {
  app_.add_flag(name, value, help);
}

void Arguments::text(const std::string& name, const std::string& form, std::string& value, const std::string& help) {
  app_.add_option(name, value, help)->type_name(form)->required(is_positional(name) && value.empty());
}

void Arguments::choice(const std::string& name, const std::vector<std::string>& choices, std::string& value,
                       const std::string& help) {
  app_.add_option(name, value, help)->type_name("")->check(CLI::IsMember(choices))->capture_default_str();
}

void Arguments::count(const std::string& name, int& value, const std::string& help) {
  app_.add_option(name, value, help)->type_name("N")->check(CLI::Range(1, 1'000'000'000).description(""));
}

void Arguments::each(const std::string& name, const std::string& form,
                     const std::function<void(const std::string&)>& take, const std::string& help) {
  const auto take_all = [name, take](const CLI::results_t& values) {
    try {
      for (const std::string& value : values) take(value);
    } catch (const Error& error) {
      throw CLI::ValidationError(name, error.what());
    }
    return true;
  };
  CLI::Option* option = app_.add_option(name, take_all, help)->type_name(form)->take_all();
  if (is_positional(name)) option->expected(1, -1)->allow_extra_args()->required();
}

}  // namespace treadle::cli

int main(int count, char** words) {
  try {
    return static_cast<int>(treadle::cli::dispatch(count, words));
  } catch (const std::bad_alloc&) {
    std::fputs("treadle: the host is out of memory\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "treadle: %s\n", error.what());
  }
  return static_cast<int>(treadle::cli::Exit::failure);
}
