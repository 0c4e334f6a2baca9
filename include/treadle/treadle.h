#pragma once

// The C interface to models, for other languages. Any thread may call it. No pointer may be null unless that is stated.

#include <stddef.h>
#include <stdint.h>

#include "treadle/export.h"

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using)

/// After any status but TREADLE_DEVICE_LOST, devices and models still work.
typedef enum {
  TREADLE_OK = 0,
  TREADLE_INVALID_ARGUMENT = 1,
  TREADLE_FILE_ERROR = 2,
  TREADLE_UNSUPPORTED = 3,
  TREADLE_OUT_OF_MEMORY = 4,
  TREADLE_DEVICE_LOST = 5,
  TREADLE_INTERNAL_ERROR = 6,
  TREADLE_CANCELLED = 7,
} treadle_status;

typedef struct treadle_options treadle_options;
typedef struct treadle_model treadle_model;
typedef struct treadle_tensor treadle_tensor;

/// Valid for as long as the model or tensor that it describes.
typedef struct {
  const char* name;                    ///< Empty for a tensor.
  const char* dtype;                   ///< NumPy's name, such as "float32". Empty if undeclared.
  int64_t rank;                        ///< -1 if undeclared.
  const int64_t* shape;                ///< -1 for a dimension that varies.
  const char* const* dimension_names;  ///< Each may be empty.
} treadle_info;

// NOLINTEND(modernize-use-using)

/// What went wrong in this thread's last call that failed. Valid until its next one does.
TREADLE_API const char* treadle_last_error(void);

/// From now on, this thread's calls keep asking `is_cancelled(data)`, and give TREADLE_CANCELLED once it is not 0. It
/// is asked often, so it must be cheap. Null ends that.
TREADLE_API void treadle_cancel_when(int (*is_cancelled)(void* data), void* data);

/// Copies dense, row-major `data` into a new host tensor.
TREADLE_API treadle_status treadle_tensor_create(const char* dtype, size_t rank, const int64_t* shape, const void* data,
                                                 size_t bytes, treadle_tensor** tensor);
TREADLE_API const treadle_info* treadle_tensor_info(const treadle_tensor* tensor);
TREADLE_API size_t treadle_tensor_bytes(const treadle_tensor* tensor);
/// Waits for the device, and copies the elements out. `bytes` must be the tensor's.
TREADLE_API treadle_status treadle_tensor_read(const treadle_tensor* tensor, void* data, size_t bytes);
/// Null is allowed.
TREADLE_API void treadle_tensor_free(treadle_tensor* tensor);

/// `device` is a name such as "cuda:0". Null means the environment's TREADLE_DEVICE, or else "auto".
TREADLE_API treadle_status treadle_options_create(const char* device, treadle_options** options);
/// The most bytes of device memory that a model may hold. 0 is no limit.
TREADLE_API void treadle_options_limit_memory(treadle_options* options, int64_t bytes);
/// The size is then built into the kernels.
TREADLE_API treadle_status treadle_options_fix_dimension(treadle_options* options, const char* name, int64_t size);
/// "f32", "tf32" or "f16".
TREADLE_API treadle_status treadle_options_set_precision(treadle_options* options, const char* precision);
/// Null is allowed. Models outlive the options that they were loaded with.
TREADLE_API void treadle_options_free(treadle_options* options);

/// `path` names a file, or one on Hugging Face's Hub as "hf://OWNER/NAME/FILE". `options` may be null.
TREADLE_API treadle_status treadle_model_load(const char* path, const treadle_options* options, treadle_model** model);
TREADLE_API treadle_status treadle_model_from_bytes(const void* data, size_t bytes, const treadle_options* options,
                                                    treadle_model** model);
/// These give null for an index past the last.
TREADLE_API const treadle_info* treadle_model_input(const treadle_model* model, size_t index);
TREADLE_API const treadle_info* treadle_model_output(const treadle_model* model, size_t index);
/// Compiles all that runs will need while each named dimension stays in its range, both ends included.
TREADLE_API treadle_status treadle_model_prepare(const treadle_model* model, size_t count,
                                                 const char* const* dimensions, const int64_t* minimums,
                                                 const int64_t* maximums);
/// Fills `outputs` with new tensors on the device, one for each of the model's outputs. They can be inputs in turn.
TREADLE_API treadle_status treadle_model_run(const treadle_model* model, size_t input_count, const char* const* names,
                                             const treadle_tensor* const* inputs, size_t output_count,
                                             treadle_tensor** outputs);
/// Null is allowed. Tensors outlive the model that made them.
TREADLE_API void treadle_model_free(treadle_model* model);

/// Makes a tuning file the process's, in place of the last one or TREADLE_TUNING. Call it before models first run.
TREADLE_API treadle_status treadle_use_tuning(const char* path);

#ifdef __cplusplus
}
#endif
