#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "base/scalar.h"
#include "package/call/runner.h"
#include "package/call/selection.h"
#include "package/checks/built_in.h"
#include "package/checks/cases.h"
#include "package/checks/comparison.h"
#include "package/checks/failure.h"

namespace treadle::package {
namespace {

constexpr double seconds_a_sample = 3e-3;
constexpr int fewest_samples = 7;
constexpr int most_samples = 63;
constexpr size_t most_combinations = 64;

/// A batch of calls, recorded, so that what is timed is the device and not the host.
class Stopwatch {
 public:
  /// Adds copies of the first of `input_sets`. Calls that shared an input would find it in the cache, and would wait
  /// for each other only if they bind it as writable.
  Stopwatch(const Device& device, std::vector<NamedTensors>& input_sets,
            FunctionRef<NamedTensors(const NamedTensors&)> call)
      : device_(device) {
    int64_t bytes = 1;
    for (const NamedTensors& side : {input_sets[0], call(input_sets[0])}) {
      for (const auto& [name, tensor] : side) bytes += tensor.bytes();
    }
    batch_ = device.record([&] { call(input_sets[0]); });
    batch_.replay();
    const double most_calls = std::clamp(0x1p28 / static_cast<double>(bytes), 1.0, 128.0);
    // One stall would otherwise leave a batch of one call, whose submission is then what is timed.
    const double one_call = std::min({time_batch(), time_batch(), time_batch()});
    const double calls = std::min(std::ceil(seconds_a_sample / std::max(one_call, 1e-9)), most_calls);
    if (calls < 2) return;
    calls_ = static_cast<int>(calls);
    while (std::ssize(input_sets) < calls_) {
      NamedTensors copies;
      for (const auto& [name, input] : input_sets[0]) copies.emplace(name, input.to_host().to(device));
      input_sets.push_back(std::move(copies));
    }
    batch_ = device.record([&] {
      for (int i = 0; i < calls_; ++i) call(input_sets[i]);
    });
    batch_.replay();
  }

  void sample() { samples_.push_back(time_batch() / calls_); }

  /// Short batches are noisy, so more of them are taken.
  bool has_enough() const {
    const double seconds = std::reduce(samples_.begin(), samples_.end()) * calls_;
    return std::ssize(samples_) >= (seconds < fewest_samples * seconds_a_sample ? most_samples : fewest_samples);
  }

  double median() {
    while (!has_enough()) sample();
    std::ranges::sort(samples_);
    return samples_[samples_.size() / 2];
  }

 private:
  double time_batch() const {
    device_.synchronize();
    // The device runs this one while the host submits the next.
    batch_.replay();
    return device_.time([&] { batch_.replay(); });
  }

  Device device_;
  Recording batch_;
  int calls_ = 1;
  std::vector<double> samples_;
};

/// Benchmarks state no tolerance. This one lets sums differ in order, and catches what is plainly wrong.
std::optional<std::string> find_gross_mismatch(const NamedTensors& actual, const NamedTensors& expected) {
  for (const auto& [name, tensor] : expected) {
    const Tensor wanted = tensor.to_host();
    double largest = 0;
    for (int64_t i = 0, size = wanted.size(); i < size; ++i) {
      const double value = std::abs(Scalar::read(wanted.dtype(), wanted.data(), i).to_double());
      if (std::isfinite(value)) largest = std::max(largest, value);
    }
    const Tolerance tolerance{.absolute = largest * (wanted.dtype() == DType::f16 ? 1e-2 : 1e-3), .allows_nan = true};
    if (const auto mismatch = find_mismatch(actual.at(name).to_host(), wanted, tolerance))
      return name + ": " + *mismatch;
  }
  return std::nullopt;
}

using TunableSpace = std::vector<std::pair<std::string, std::vector<Field>>>;

class CaseBench {
 public:
  CaseBench(Runner& runner, const Field& file, const Field& bench_case, PackageBenchResult& result)
      : runner_(runner), device_(runner.device()), file_(file), case_(bench_case), result_(result) {}

  /// False if the variant that the filter names is not eligible.
  bool run(const BenchOptions& options) {
    call_ = read_case(case_, runner_.contents().manifest());
    call_.call.variant = options.cases.variant;
    const Request request(call_.inputs, call_.call);
    const auto eligible = eligible_variants(runner_.contents().manifest(), request, runner_.profile());
    if (!request.variant.empty() && std::ranges::count(eligible, request.variant) == 0) return false;
    const PreparedCall prepared(runner_.load(request), false);
    result_.chosen = {prepared.plan().variant, call_.call.tunables};
    read_metrics();
    for (const auto& [name, tensor] : make_inputs(case_, file_)) inputs_.emplace(name, tensor.to(device_));
    input_sets_ = {inputs_};
    for (const auto& [name, tensor] : prepared.run(inputs_)) outputs_.emplace(name, tensor.to_host());
    time_beside_built_in(prepared);
    result_.best = result_.chosen;
    if (options.search) search(read_space());
    return true;
  }

 private:
  void read_metrics() {
    jinja::Runtime runtime;
    Environment environment(runtime);
    environment.define("args", case_["vars"] ? case_["vars"].value() : jinja::Object());
    jinja::Object shapes;
    for (const char* side : {"inputs", "outputs"}) {
      for (const auto& [name, tensor] : case_[side].members()) shapes.set(name, tensor["shape"].value());
    }
    environment.define("shapes", shapes);
    environment.define("attrs", Request({}, call_.call).attributes);
    for (const Field& metric : case_["bench"]["metrics"].items()) {
      const std::string& type = metric["type"].text();
      // A figure for display is not worth losing the timing over.
      failure_of([&] {
        const double amount = environment.evaluate(Formula(metric["value"])).number();
        if (type == "bandwidth" && !result_.bytes) result_.bytes = amount;
        if (type == "gflops" && !result_.operations) result_.operations = amount;
      });
    }
  }

  void time_beside_built_in(const PreparedCall& prepared) {
    std::optional<BuiltInOperator> built_in;
    NamedTensors expected;
    result_.no_built_in = failure_of([&] {
                            built_in.emplace(runner_.contents().manifest(), Request(call_.inputs, call_.call), device_);
                            expected = built_in->run(inputs_);
                          }).value_or("");
    if (const auto mismatch = find_gross_mismatch(outputs_, expected))
      fail("it disagrees with Treadle's own operator in {}", *mismatch);
    Stopwatch ours(device_, input_sets_, [&](const NamedTensors& inputs) { return prepared.run(inputs); });
    if (result_.no_built_in.empty()) {
      // In turns, so that a change of clock speed falls on both.
      Stopwatch theirs(device_, input_sets_, [&](const NamedTensors& inputs) { return built_in->run(inputs); });
      while (!ours.has_enough() || !theirs.has_enough()) {
        ours.sample();
        theirs.sample();
      }
      result_.built_in_seconds = theirs.median();
    }
    result_.chosen.seconds = ours.median();
  }

  TunableSpace read_space() const {
    TunableSpace space;
    for (const auto& [name, values] : (case_["tunableSpace"] ? case_ : file_)["tunableSpace"].members(64)) {
      if (!values.items().empty()) space.emplace_back(name, values.items(most_combinations));
    }
    return space;
  }

  /// Every combination where there are few, and else one tunable at a time.
  void search(const TunableSpace& space) {
    size_t combinations = 1;
    for (const auto& [name, values] : space)
      combinations = std::min(combinations * values.size(), most_combinations + 1);
    if (combinations > most_combinations) {
      for (const auto& [name, values] : space) {
        for (const Field& value : values) {
          PackageValues tunables = result_.best.tunables;
          tunables.insert_or_assign(name, from_jinja(value.value()));
          attempt(tunables);
        }
      }
      return;
    }
    for (size_t combination = 0; combination < combinations && !space.empty(); ++combination) {
      PackageValues tunables = call_.call.tunables;
      size_t rest = combination;
      for (const auto& [name, values] : space) {
        tunables.insert_or_assign(name, from_jinja(values[rest % values.size()].value()));
        rest /= values.size();
      }
      attempt(tunables);
    }
  }

  void attempt(const PackageValues& tunables) {
    PackageCall call = call_.call;
    call.tunables = tunables;
    PackageTiming& timing = result_.candidates.emplace_back(PackageTiming{.tunables = tunables});
    timing.failure = failure_of([&] {
                       const auto loaded = runner_.load({call_.inputs, call});
                       const PreparedCall poisoned(loaded, true);
                       timing.variant = poisoned.plan().variant;
                       if (const auto mismatch = find_gross_mismatch(poisoned.run(inputs_), outputs_))
                         fail("it changes {}", *mismatch);
                       const PreparedCall prepared(loaded, false);
                       timing.seconds = Stopwatch(device_, input_sets_, [&](const NamedTensors& inputs) {
                                          return prepared.run(inputs);
                                        }).median();
                     }).value_or("");
    if (timing.failure.empty() && timing.seconds < result_.best.seconds) result_.best = timing;
  }

  Runner& runner_;
  const Device& device_;
  const Field& file_;
  const Field& case_;
  PackageBenchResult& result_;
  PackageCase call_;
  NamedTensors inputs_;
  std::vector<NamedTensors> input_sets_;
  NamedTensors outputs_;
};

}  // namespace
}  // namespace treadle::package

void treadle::bench_package(const Package& package, const Device& device, const BenchOptions& options,
                            const std::function<void(const PackageBenchResult&)>& report) {
  const package::Field file = package.contents()->json("bench.json");
  package::Runner runner(package.contents(), device);
  for (const package::Field& bench_case : select_cases(file, options.cases, package.contents()->manifest())) {
    if (!options.preset.empty() && bench_case["preset"].text_or("") != options.preset) continue;
    PackageBenchResult result{bench_case["name"].text()};
    bool is_wanted = true;
    result.chosen.failure = package::failure_of([&] {
                              is_wanted = package::CaseBench(runner, file, bench_case, result).run(options);
                            }).value_or("");
    if (is_wanted) report(result);
  }
}
