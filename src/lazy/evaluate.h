#pragma once

#include "lazy/node.h"

// All of these need the lock of the nodes' context.
namespace treadle::lazy {

/// Which of the nodes on the way to the roots are stored too, of those that something else still needs.
enum class Keep : uint8_t {
  none,
  costly,  ///< Those that follow heavy work, or that would otherwise be computed a third time.
  all,
};

/// Queues the work, and makes the roots stored. They are on one context.
void evaluate(std::span<const NodePointer> roots, Keep keep = Keep::costly);
inline void evaluate(const NodePointer& root, Keep keep = Keep::costly) { evaluate({&root, 1}, keep); }

/// Queues the pending node `root` so that it writes to `destination`, which it must not read.
void evaluate_into(const NodePointer& root, const runtime::Buffer& destination);

/// Evaluates a new node if it is urgent, or keeps too many operations pending or too much memory alive.
void settle(const NodePointer& node);

/// The plan that `evaluate` would run, as text.
std::string describe_plan(std::span<const NodePointer> roots);

}  // namespace treadle::lazy
