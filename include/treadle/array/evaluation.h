#pragma once

#include <functional>

#include "treadle/tensor.h"

namespace treadle {

/// Queues whatever these still need, as one plan, and does not wait for it.
TREADLE_API void eval(const std::vector<Tensor>& tensors);
inline void eval(const Tensor& tensor) { eval(std::vector{tensor}); }

/// The kernels that `eval` would launch, for people to read.
TREADLE_API std::string inspect(const std::vector<Tensor>& tensors);

/// A function of tensors that is traced once for each set of types and shapes, and from then on replayed. Copies share
/// their traces, and any thread may call one.
///
/// The function may use and assign to tensors other than its arguments: each call reads and writes them anew.
/// Everything else that it does happens only while it is traced, and it cannot read the elements of its inputs.
class TREADLE_API CompiledFunction {
 public:
  using Body = std::function<std::vector<Tensor>(const std::vector<Tensor>&)>;

  explicit CompiledFunction(Body body);

  /// Queues the work, and does not wait for it.
  std::vector<Tensor> operator()(const std::vector<Tensor>& arguments) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Whether this thread is tracing a function, to compile or differentiate it, and so cannot read elements.
TREADLE_API bool is_tracing();

inline CompiledFunction compile(CompiledFunction::Body body) { return CompiledFunction(std::move(body)); }

}  // namespace treadle
