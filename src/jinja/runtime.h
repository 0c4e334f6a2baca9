#pragma once

#include "jinja/value.h"

namespace treadle::jinja {

/// The two engines that templates are written for agree on syntax, and differ in what values mean.
enum class Dialect : uint8_t {
  python,      ///< jinja2, as `transformers` sets it up for chat templates.
  javascript,  ///< @huggingface/jinja, for kernel packages.
};

/// Templates come from strangers, so their time and memory are bounded.
struct Limits {
  int64_t steps = 10'000'000;  ///< A step is about one operation, one item of a new list, or 32 bytes of new text.
  int64_t bytes = 32 << 20;    ///< Of the output, and of any one value.
};

/// Counts the work of any number of evaluations against one set of limits. The namespaces that they made are emptied
/// when it ends.
class Runtime {
 public:
  explicit Runtime(Limits limits = {}) : limits_(limits), steps_left_(limits.steps) {}
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  /// That of the template or expression that is running.
  Dialect dialect = Dialect::python;
  bool is_javascript() const { return dialect == Dialect::javascript; }
  int64_t most_bytes() const { return limits_.bytes; }

  void spend(int64_t steps) {
    steps_left_ -= steps;
    if (steps_left_ < 0) [[unlikely]]
      run_out();
  }
  /// Pays for a look at each item or byte of `value`, but not into its items.
  void spend_on_reading(const Value& value);
  /// Pays for a new value, and refuses one that is too large.
  Value admit(Value value);
  /// These refuse a string or a list before it is made.
  void check_bytes(double bytes) const;
  void check_items(double count) const { check_bytes(count * Value::item_weight); }

  Value make_name_space(Object members);

 private:
  [[noreturn]] void run_out() const;

  Limits limits_;
  int64_t steps_left_;
  /// Namespaces can form cycles and long chains, which reference counts alone would not free.
  std::vector<std::shared_ptr<Object>> name_spaces_;
};

}  // namespace treadle::jinja
