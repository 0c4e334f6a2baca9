#pragma once

#include <atomic>
#include <mutex>

#include "onnx/run/boundary.h"

namespace treadle::onnx {

/// What a run brings to a segment.
struct Progress {
  std::vector<Tensor> arguments;  ///< For the boundary's parameters.
  Integers sizes;                 ///< For the boundary's sizes.
  std::map<int, Tensor> answers;  ///< On the host, except for stacked rows.
};

/// The part of a boundary's answers that a trace depends on.
Digest digest_of(const std::map<int, Tensor>& answers);

/// The arguments of the segment's function.
std::vector<Tensor> all_arguments(const Progress& progress);

/// A stretch of a program that runs on the device without the host.
class Segment {
 public:
  /// It serves every run whose answers have the digest of `answers`.
  Segment(const Program& program, Boundary start, const std::map<int, Tensor>& answers, const Device& device,
          const graph::Options& options, std::atomic<bool>& has_warned);

  graph::Function& function() { return function_; }
  /// For one of the function's plans.
  const Ending& ending_of(const graph::Plan& plan);
  /// Whether some plan so far stops short of the program's end.
  bool stops_early();

 private:
  using Items = std::map<int, Boundary::Item>;

  static Items add_answers(Boundary& boundary, const std::map<int, Tensor>& answers);
  std::vector<Value> trace_from(std::span<const Value> arguments);

  const Program& program_;
  std::atomic<bool>& has_warned_;
  Boundary start_;
  Items answers_;
  graph::Function function_;
  Ending latest_;  ///< The function's lock guards it, from the trace until the plan is made.
  std::mutex mutex_;
  std::unordered_map<const graph::Plan*, Ending> endings_;
};

}  // namespace treadle::onnx
