#include <deque>

#include "base/dtype.h"
#include "base/error.h"
#include "treadle/cancel.h"
#include "treadle/model.h"
#include "treadle/treadle.h"
#include "treadle/tuning.h"

namespace treadle {

/// A `treadle_info`, and what it points to.
class CDescription {
 public:
  explicit CDescription(TensorInfo declared)
      : declared_(std::move(declared)), dtype_(declared_.dtype ? to_string(*declared_.dtype) : "") {
    for (size_t axis = 0; declared_.shape && axis < declared_.shape->size(); ++axis) {
      sizes_.push_back((*declared_.shape)[axis].size.value_or(-1));
      names_.push_back((*declared_.shape)[axis].name.c_str());
    }
    info_ = {declared_.name.c_str(), dtype_.c_str(), declared_.shape ? std::ssize(sizes_) : -1, sizes_.data(),
             names_.data()};
  }
  CDescription(const CDescription&) = delete;
  CDescription& operator=(const CDescription&) = delete;

  const treadle_info* get() const { return &info_; }

 private:
  TensorInfo declared_;
  std::string dtype_;
  std::vector<int64_t> sizes_;
  std::vector<const char*> names_;
  treadle_info info_;
};

namespace {

TensorInfo info_of(const Tensor& tensor) {
  std::vector<Dimension> shape;
  for (const int64_t size : tensor.shape()) shape.push_back({size});
  return {.dtype = tensor.dtype(), .shape = shape};
}

thread_local std::string last_error;
thread_local int (*cancel_test)(void*) = nullptr;
thread_local void* cancel_data = nullptr;

treadle_status status_of(const std::exception& error) {
  if (dynamic_cast<const InvalidArgument*>(&error)) return TREADLE_INVALID_ARGUMENT;
  if (dynamic_cast<const FileError*>(&error)) return TREADLE_FILE_ERROR;
  if (dynamic_cast<const Unsupported*>(&error)) return TREADLE_UNSUPPORTED;
  if (dynamic_cast<const DeviceLost*>(&error)) return TREADLE_DEVICE_LOST;
  if (dynamic_cast<const Cancelled*>(&error)) return TREADLE_CANCELLED;
  const bool is_memory = dynamic_cast<const OutOfMemory*>(&error) || dynamic_cast<const std::bad_alloc*>(&error);
  return is_memory ? TREADLE_OUT_OF_MEMORY : TREADLE_INTERNAL_ERROR;
}

/// No exception may reach a C caller.
treadle_status guarded(FunctionRef<void()> body) {
  try {
    const CancellationScope scope([] { return cancel_test != nullptr && cancel_test(cancel_data) != 0; });
    body();
    return TREADLE_OK;
  } catch (const std::exception& error) {
    last_error = error.what();
    return status_of(error);
  }
}

Precision parse_precision(std::string_view name) {
  if (name == "f16") return Precision::f16;
  require(name == "f32" || name == "tf32", "precision must be f32, tf32 or f16, got '{}'", name);
  return name == "f32" ? Precision::f32 : Precision::tf32;
}

ModelOptions options_or_default(const ModelOptions* options) { return options != nullptr ? *options : ModelOptions(); }

}  // namespace
}  // namespace treadle

using namespace treadle;

struct treadle_options : ModelOptions {};

struct treadle_tensor {
  explicit treadle_tensor(Tensor value) : tensor(std::move(value)), description(info_of(tensor)) {}

  Tensor tensor;
  CDescription description;
};

struct treadle_model {
  explicit treadle_model(Model value)
      : model(std::move(value)),
        inputs(model.inputs().begin(), model.inputs().end()),
        outputs(model.outputs().begin(), model.outputs().end()) {}

  Model model;
  std::deque<CDescription> inputs;
  std::deque<CDescription> outputs;
};

const char* treadle_last_error() { return last_error.c_str(); }

void treadle_cancel_when(int (*is_cancelled)(void*), void* data) {
  cancel_test = is_cancelled;
  cancel_data = data;
}

treadle_status treadle_tensor_create(const char* dtype, size_t rank, const int64_t* shape, const void* data,
                                     size_t bytes, treadle_tensor** tensor) {
  return guarded([&] {
    const std::optional<DType> type = parse_dtype(dtype);
    require(type && type != DType::string, "there is no numeric type '{}'; use NumPy's names, such as float32", dtype);
    *tensor = new treadle_tensor(Tensor::from_bytes(*type, {shape, shape + rank}, data, bytes));
  });
}

const treadle_info* treadle_tensor_info(const treadle_tensor* tensor) { return tensor->description.get(); }
size_t treadle_tensor_bytes(const treadle_tensor* tensor) { return tensor->tensor.bytes(); }

treadle_status treadle_tensor_read(const treadle_tensor* tensor, void* data, size_t bytes) {
  return guarded([&] {
    require(bytes == treadle_tensor_bytes(tensor), "the tensor takes {} bytes, not {}", tensor->tensor.bytes(), bytes);
    tensor->tensor.copy_to(data);
  });
}

void treadle_tensor_free(treadle_tensor* tensor) { delete tensor; }

treadle_status treadle_options_create(const char* device, treadle_options** options) {
  return guarded([&] { *options = new treadle_options{{.device = Device(device != nullptr ? device : "")}}; });
}

void treadle_options_limit_memory(treadle_options* options, int64_t bytes) { options->memory_limit = bytes; }

treadle_status treadle_options_fix_dimension(treadle_options* options, const char* name, int64_t size) {
  return guarded([&] { options->dimensions[name] = size; });
}

treadle_status treadle_options_set_precision(treadle_options* options, const char* precision) {
  return guarded([&] { options->precision = parse_precision(precision); });
}

void treadle_options_free(treadle_options* options) { delete options; }

treadle_status treadle_model_load(const char* path, const treadle_options* options, treadle_model** model) {
  return guarded([&] { *model = new treadle_model(Model::load(path, options_or_default(options))); });
}

treadle_status treadle_model_from_bytes(const void* data, size_t bytes, const treadle_options* options,
                                        treadle_model** model) {
  const std::span file(static_cast<const std::byte*>(data), bytes);
  return guarded([&] { *model = new treadle_model(Model::from_bytes(file, options_or_default(options))); });
}

const treadle_info* treadle_model_input(const treadle_model* model, size_t index) {
  return index < model->inputs.size() ? model->inputs[index].get() : nullptr;
}

const treadle_info* treadle_model_output(const treadle_model* model, size_t index) {
  return index < model->outputs.size() ? model->outputs[index].get() : nullptr;
}

treadle_status treadle_model_prepare(const treadle_model* model, size_t count, const char* const* dimensions,
                                     const int64_t* minimums, const int64_t* maximums) {
  return guarded([&] {
    std::map<std::string, SizeRange> ranges;
    for (size_t i = 0; i < count; ++i) ranges[dimensions[i]] = {minimums[i], maximums[i]};
    model->model.prepare(ranges);
  });
}

treadle_status treadle_model_run(const treadle_model* model, size_t input_count, const char* const* names,
                                 const treadle_tensor* const* inputs, size_t output_count, treadle_tensor** outputs) {
  return guarded([&] {
    require(output_count == model->outputs.size(), "the model has {} outputs, not {}", model->outputs.size(),
            output_count);
    NamedTensors named;
    for (size_t i = 0; i < input_count; ++i) {
      require(named.emplace(names[i], inputs[i]->tensor).second, "the input '{}' is given twice", names[i]);
    }
    const NamedTensors results = model->model.run(named);
    std::vector<std::unique_ptr<treadle_tensor>> made;
    for (const TensorInfo& output : model->model.outputs()) {
      require<Unsupported>(results.contains(output.name), "the output '{}' is not a tensor", output.name);
      made.push_back(std::make_unique<treadle_tensor>(results.at(output.name)));
    }
    for (size_t i = 0; i < output_count; ++i) outputs[i] = made[i].release();
  });
}

void treadle_model_free(treadle_model* model) { delete model; }

treadle_status treadle_use_tuning(const char* path) {
  return guarded([&] { Tuning::load(path).use(); });
}
