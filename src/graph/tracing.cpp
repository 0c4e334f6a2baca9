#include "graph/tracing.h"

#include <utility>

namespace treadle::graph {
namespace {

thread_local sym::Hints* current_hints = nullptr;
thread_local std::shared_ptr<const std::string> current_origin;
thread_local int differentiation_depth = 0;
thread_local int64_t latest_stage = 0;

}  // namespace

sym::Hints& hints() {
  thread_local sym::Hints none;
  return current_hints != nullptr ? *current_hints : none;
}

HintScope::HintScope(sym::Hints& hints) : outer_(std::exchange(current_hints, &hints)) {}
HintScope::~HintScope() { current_hints = outer_; }

Origin::Origin(std::shared_ptr<const std::string> label) : outer_(std::exchange(current_origin, std::move(label))) {}
Origin::~Origin() { current_origin = std::move(outer_); }
const std::shared_ptr<const std::string>& Origin::current() { return current_origin; }

Differentiation::Differentiation() {
  ++differentiation_depth;
  start_stage();
}
Differentiation::~Differentiation() { --differentiation_depth; }
int Differentiation::depth() { return differentiation_depth; }
int64_t Differentiation::stage() { return differentiation_depth > 0 ? latest_stage : 0; }
void Differentiation::start_stage() { ++latest_stage; }

}  // namespace treadle::graph
