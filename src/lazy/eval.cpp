#include <algorithm>

#include "lazy/evaluate.h"
#include "lazy/trace.h"
#include "runtime/context.h"
#include "treadle/array/evaluation.h"

namespace treadle {
namespace {

/// Calls `use` for each context, under its lock, with the nodes of the tensors on it. A view stands for its base.
void for_each_context(const std::vector<Tensor>& tensors, FunctionRef<void(std::span<const lazy::NodePointer>)> use) {
  std::vector<runtime::Context*> done{nullptr};
  for (const Tensor& first : tensors) {
    runtime::Context* const context = first.variable()->context.get();
    if (std::ranges::count(done, context) != 0) continue;
    done.push_back(context);
    const auto held = context->lock();
    std::vector<lazy::NodePointer> nodes;
    for (const Tensor& tensor : tensors) {
      if (tensor.variable()->context.get() == context) nodes.push_back(tensor.variable()->root().node);
    }
    use(nodes);
  }
}

}  // namespace

bool is_tracing() { return lazy::Trace::current() != nullptr; }

void eval(const std::vector<Tensor>& tensors) {
  // Inside a compiled function, the plan decides what is stored.
  if (!is_tracing()) for_each_context(tensors, [](auto nodes) { evaluate(nodes); });
}

std::string inspect(const std::vector<Tensor>& tensors) {
  std::string text;
  for_each_context(tensors, [&](auto nodes) { text += describe_plan(nodes); });
  return text;
}

}  // namespace treadle
