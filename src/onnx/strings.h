#pragma once

#include "onnx/datum.h"
#include "treadle/tensor.h"

// In a graph, strings are two tensors: spans, of the strings' shape, and the bytes of text that they point into. An
// operator that only moves elements moves the spans. A span is an int64, the start times 2^32 plus the length.
namespace treadle::onnx {

struct PackedStrings {
  formats::Array spans;
  formats::Array text;
};

PackedStrings pack_strings(const formats::Array& strings);
formats::Array unpack_strings(const PackedStrings& packed);

/// The array as a graph takes it: itself, or else its spans and its text.
std::vector<Tensor> graph_tensors(const formats::Array& array);

Datum string_datum(const Value& spans, const Value& text);

/// The same strings, once `bytes` have been put before their text.
Value moved_spans(const Value& spans, const Expr& bytes);

}  // namespace treadle::onnx
