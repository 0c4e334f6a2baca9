#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "treadle/model.h"

namespace treadle {

/// The fastest kernel found for one problem on one kind of device.
struct TunedProblem {
  std::string device;
  std::string problem;
  std::string choice;  ///< As `VARIANT:KEY=VALUE,...`.
  double microseconds = 0;
  double untuned_microseconds = 0;
  int64_t candidates_tried = 0;
};

/// The contents of a tuning file, for any number of devices. It never changes.
class TREADLE_API Tuning {
 public:
  /// An empty one.
  Tuning();
  static Tuning load(const std::string& path);
  /// From a file's text, such as one that was built into the application.
  static Tuning parse(std::string_view text);

  std::vector<TunedProblem> problems() const;
  Tuning merged_with(const Tuning& other) const;
  /// Merges this into a file, which is made if it is missing. Other writers may do so at the same time.
  void add_to(const std::string& path) const;

  /// Makes this the process's tuning, in place of the last one or TREADLE_TUNING. What was compiled before is compiled
  /// again when it next runs, so call it first.
  void use() const;

 private:
  struct State;

  explicit Tuning(State state);

  std::shared_ptr<const State> state_;
};

struct TuningProgress {
  int64_t candidates_done = 0;
  int64_t candidates = 0;  ///< That were left to try when this search began.
  double seconds = 0;
};

struct TuningOptions {
  /// Results are merged into it as they come. What it has tried already is not tried again.
  std::string file;
  /// No candidate is started after this time, but for the first.
  double seconds = 60;
  bool progress_bar = false;  ///< On standard error.
  /// Called after each candidate. To stop the search, throw: what it found is kept.
  std::function<void(const TuningProgress&)> progress;
};

/// A candidate that failed, or whose results were wrong.
struct RejectedCandidate {
  std::string problem;
  std::string candidate;
  std::string reason;
};

struct TuningReport {
  std::vector<TunedProblem> problems;  ///< Those with the most time first.
  std::vector<RejectedCandidate> rejected;
  int64_t candidates_tried = 0;
  int64_t candidates_left = 0;  ///< For another search with the same file.
};

/// These write `options.file`, and leave the process's tuning as it is.
TREADLE_API TuningReport tune_model(const Model& model, const NamedTensors& inputs, const TuningOptions& options);
/// Calls `routine` once, and tunes every model and array computation that it runs on this thread.
TREADLE_API TuningReport tune_routine(FunctionRef<void()> routine, const TuningOptions& options);

/// A kernel of your own, in several configurations.
struct TunableKernel {
  using Configuration = std::map<std::string, int>;
  /// Queues the work, and gives the device tensors that it writes. It must write the same values each time, whatever
  /// they held before.
  using Launch = std::function<std::vector<Tensor>()>;

  Device device = Device();
  /// Its name in the file. Put in it whatever the best configuration depends on, such as sizes.
  std::string problem;
  /// The first is the default, and the others must give its results.
  std::vector<Configuration> configurations;
  /// Several threads call it at once. A configuration for which it throws an `Error` is passed over.
  std::function<Launch(const Configuration&)> build;
};

TREADLE_API TuningReport tune_kernel(const TunableKernel& kernel, const TuningOptions& options);
/// The configuration that the process's tuning chose, or else the first.
TREADLE_API TunableKernel::Configuration tuned_configuration(const TunableKernel& kernel);

}  // namespace treadle
