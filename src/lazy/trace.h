#pragma once

#include <unordered_map>

#include "lazy/variable.h"

namespace treadle::lazy {

/// While one lives, this thread is running a function in order to compile or differentiate it. Variables from before
/// are then neither read nor assigned to: each gets a placeholder, which the function's assignments rebind. They nest.
class Trace {
 public:
  struct Input {
    std::shared_ptr<Variable> variable;
    NodePointer placeholder;
  };

  /// While one lives, tensors from before the trace can be computed with and read as usual.
  class Pause {
   public:
    Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

   private:
    Trace* paused_;
  };

  Trace();
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

  /// Null, and 0, if there is none.
  static Trace* current();
  static uint64_t current_serial();

  static NodePointer placeholder(DType dtype, const Shape& shape, std::shared_ptr<runtime::Context> context);

  NodePointer& node_of(const std::shared_ptr<Variable>& root);
  /// The variables from before that the function has used.
  const std::vector<Input>& captured() const { return captured_; }

 private:
  uint64_t serial_;
  Trace* outer_;
  std::vector<Input> captured_;
  std::unordered_map<const Variable*, NodePointer> nodes_;
};

/// What `nn::Autocast` has set on this thread. A trace holds only under the setting that it was made with.
std::optional<DType>& autocast_type();

}  // namespace treadle::lazy
