#include "treadle/io.h"

#include "base/error.h"
#include "formats/npy.h"
#include "formats/zip.h"
#include "onnx/file/tensor_proto.h"
#include "onnx/tensors.h"

namespace treadle {
namespace {

bool names_a_proto(const std::string& path) { return path.ends_with(".pb") || path.ends_with(".PB"); }

formats::Array read_array(const SharedBytes& file, const std::string& path) {
  formats::refuse_lfs_pointer(file.view);
  if (formats::is_npy(file.view)) return formats::read_npy(file);
  if (formats::is_zip(file.view)) {
    std::vector<formats::NamedArray> arrays = formats::read_npz(file);
    require<FileError>(arrays.size() == 1, "expected one array, found {}", arrays.size());
    return std::move(arrays[0].array);
  }
  require<FileError>(names_a_proto(path), "this is not a .npy, .npz or .pb file");
  onnx::ExternalData external(path);
  return onnx::read_tensor(file, external).array;
}

}  // namespace

Tensor load_tensor(const std::string& path) {
  const SharedBytes file = map_file(path);
  return with_context(path, [&] { return onnx::to_tensor(read_array(file, path)); });
}

NamedTensors load_tensors(const std::string& path) {
  const SharedBytes file = map_file(path);
  return with_context(path, [&] {
    NamedTensors tensors;
    for (const auto& [name, array] : formats::read_npz(file)) tensors.emplace(name, onnx::to_tensor(array));
    return tensors;
  });
}

void save_tensor(const std::string& path, const Tensor& tensor) {
  const formats::Array array = onnx::to_array(tensor);
  const auto encode = [&] { return names_a_proto(path) ? onnx::write_tensor(array) : formats::write_npy(array); };
  write_file(path, with_context(path, encode));
}

}  // namespace treadle
