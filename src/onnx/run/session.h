#pragma once

#include "onnx/run/entry.h"
#include "onnx/run/segment.h"

namespace treadle::onnx {

/// A model on a device. It runs as a chain of segments; most models are a single one. Many threads may call it.
class Session {
 public:
  /// Called for each segment of a run, once it is compiled.
  using Visitor =
      FunctionRef<void(graph::Function&, std::span<const Tensor> arguments, const graph::Plan&, const Ending&)>;

  Session(Document document, Device device, FixedDimensions fixed, graph::Options options);

  const Document& document() const { return document_; }
  const Device& device() const { return device_; }
  /// Whether the graph's input at `position` has neither a default nor an optional type.
  bool is_required(size_t position) const;

  /// Inputs and outputs are in the graph's order.
  std::vector<Data> run(std::span<const Data> inputs);
  /// Runs all but the last segment, and visits each.
  void visit(std::span<const Data> inputs, Visitor visitor);
  void prepare(const graph::Ranges& ranges);

 private:
  std::vector<Data> walk(std::span<const Data> inputs, const Visitor* visitor);
  std::shared_ptr<Segment> entry_segment(std::span<const Data> inputs);
  std::shared_ptr<Segment> segment_after(const Ending& ending, const std::map<int, Tensor>& answers);

  Document document_;
  Program program_;
  Device device_;
  FixedDimensions fixed_;
  graph::Options options_;
  std::atomic<bool> has_warned_ = false;
  std::mutex mutex_;
  std::unordered_map<Digest, std::shared_ptr<Segment>> entries_;
  std::unordered_map<Digest, std::shared_ptr<Segment>> continuations_;
};

}  // namespace treadle::onnx
