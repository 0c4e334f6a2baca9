#include "output_files.h"

#include <cstdio>
#include <filesystem>

#include "json.h"
#include "text.h"
#include "treadle/error.h"
#include "treadle/io.h"

namespace treadle::cli {
namespace {

/// An ONNX tensor holds the types that NumPy lacks.
std::string extension_for(DType dtype) {
  return dtype == DType::bf16 || (dtype >= DType::f8e4m3fn && dtype <= DType::u2) ? ".pb" : ".npy";
}

}  // namespace

std::string escaped_file_name(const std::string& text) {
  std::string name;
  for (const unsigned char letter : text) {
    constexpr const char* digits = "0123456789ABCDEF";
    if (letter == '/' || letter == '\\' || letter == '%' || letter < ' ') {
      name += {'%', digits[letter / 16], digits[letter % 16]};
    } else {
      name += static_cast<char>(letter);
    }
  }
  return name;
}

void create_folder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) throw FileError(path + ": cannot create the folder: " + error.message());
}

Exit report_outputs(const NamedTensors& outputs, const std::vector<std::string>& names, const std::string& folder,
                    const Device& device, bool as_json) {
  if (!folder.empty()) create_folder(folder);

  std::vector<Json> rows;
  for (const std::string& name : names) {
    if (!outputs.contains(name)) continue;
    const Tensor& tensor = outputs.at(name);
    const std::string path =
        folder.empty() ? "" : folder + "/" + escaped_file_name(name) + extension_for(tensor.dtype());
    if (!path.empty()) save_tensor(path, tensor);
    rows.push_back(Json::object({{"name", name},
                                 {"dtype", to_string(tensor.dtype())},
                                 {"shape", Json::array({tensor.shape().begin(), tensor.shape().end()})},
                                 {"file", path}}));
    if (as_json) continue;
    std::printf("%s: %s%s%s\n", name.c_str(), describe(tensor).c_str(), path.empty() ? "" : " in ", path.c_str());
  }
  const std::string device_name = device.info().name;
  if (as_json) {
    Json::object({{"device", device_name}, {"outputs", Json::array(rows)}}).print();
  } else {
    std::fprintf(stderr, "ran on %s%s\n", device_name.c_str(), folder.empty() ? "; --output DIR keeps the values" : "");
  }
  return Exit::success;
}

}  // namespace treadle::cli
