#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace treadle::cli {

enum class Exit : uint8_t { success, failure, wrong_call };

/// Declares a command's arguments. It keeps CLI11, which is slow to compile, out of the commands' files.
/// A name with no leading dash is a positional argument, and is required unless the value has a default.
class Arguments {
 public:
  explicit Arguments(CLI::App& app) : app_(app) {}

  void flag(const std::string& name, bool& value, const std::string& help);
  void text(const std::string& name, const std::string& form, std::string& value, const std::string& help);
  void choice(const std::string& name, const std::vector<std::string>& choices, std::string& value,
              const std::string& help);
  void count(const std::string& name, int& value, const std::string& help);
  /// `take` sees each occurrence. An `Error` from it makes the call a wrong one.
  void each(const std::string& name, const std::string& form, const std::function<void(const std::string&)>& take,
            const std::string& help);

 private:
  CLI::App& app_;
};

/// What every command takes.
struct CommonOptions {
  std::string device;
  bool json = false;
};

using Action = std::function<Exit(const CommonOptions&)>;

// Each declares its arguments, and returns what to do once they are parsed.
Action bench(Arguments& arguments);
Action cache(Arguments& arguments);
Action check(Arguments& arguments);
Action devices(Arguments& arguments);
Action generate(Arguments& arguments);
Action inspect(Arguments& arguments);
Action profile(Arguments& arguments);
Action run(Arguments& arguments);
Action selftest(Arguments& arguments);
Action serve(Arguments& arguments);
Action solve(Arguments& arguments);
Action tune(Arguments& arguments);
Action tuning(Arguments& arguments);

Action package_bench(Arguments& arguments);
Action package_export(Arguments& arguments);
Action package_init(Arguments& arguments);
Action package_pull(Arguments& arguments);
Action package_render(Arguments& arguments);
Action package_run(Arguments& arguments);
Action package_seal(Arguments& arguments);
Action package_test(Arguments& arguments);
Action package_verify(Arguments& arguments);

}  // namespace treadle::cli
