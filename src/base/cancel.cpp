#include "treadle/cancel.h"

#include <utility>

namespace treadle {
namespace {

thread_local const CancellationScope* innermost_scope = nullptr;

}  // namespace

CancellationScope::CancellationScope(std::function<bool()> is_cancelled)
    : is_cancelled_(std::move(is_cancelled)), outer_(std::exchange(innermost_scope, this)) {}

CancellationScope::~CancellationScope() { innermost_scope = outer_; }

void CancellationScope::check() {
  for (const CancellationScope* scope = innermost_scope; scope != nullptr; scope = scope->outer_) {
    if (scope->is_cancelled_ && scope->is_cancelled_()) throw Cancelled("the work was cancelled");
  }
}

}  // namespace treadle
