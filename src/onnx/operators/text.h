#pragma once

#include <functional>

#include "base/scalar.h"
#include "onnx/call.h"

// What other operators do when they meet strings. It all runs on the host.
namespace treadle::onnx {

/// A number of type `dtype` for each string of input 0.
Value map_strings(const Call& call, DType dtype, std::function<Scalar(const std::string&)> function);

Value equal_strings(const Call& call);
Value strings_to_numbers(const Call& call, DType dtype);
Datum numbers_to_strings(const Call& call, const Value& numbers);

}  // namespace treadle::onnx
