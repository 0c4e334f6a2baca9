#include "protocol.h"

#include <cstdio>
#include <filesystem>

#include "treadle/error.h"
#include "treadle/strings.h"

namespace treadle::web {

__attribute__((import_module("host"), import_name("report"))) void send_report(const char* news);

namespace {

namespace fs = std::filesystem;

constexpr const char* folder_name = "files";

std::map<int, std::shared_ptr<void>> objects;
/// What the last answer points into.
std::vector<Tensor> lent;

/// A damaged file can put any bytes into a name or a message.
std::string text_of(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

Tensor tensor_in(const Json& given) {
  if (given.contains("id")) return kept<Tensor>(given["id"]);
  if (given.contains("strings")) return string_tensor(given["strings"], given.at("dims"));
  const std::span<const std::byte> bytes = bytes_in(given.at("data"));
  return Tensor::from_bytes(dtype_in(given.at("type")), given.at("dims"), bytes.data(), bytes.size());
}

Json contents_of(const Tensor& tensor, bool stays) {
  Json described{{"type", to_string(tensor.dtype())}, {"dims", tensor.shape()}};
  if (tensor.dtype() == DType::string) {
    described["strings"] = strings_of(tensor);
  } else if (stays) {
    described["id"] = keep(tensor);
  } else {
    const Tensor& host = lent.emplace_back(tensor.to_host());
    described["data"] = {{"address", reinterpret_cast<uintptr_t>(host.data())}, {"bytes", host.bytes()}};
  }
  return described;
}

Operations all_operations() {
  Operations all{{"read", [](const Json& request) { return contents_of(kept<Tensor>(request.at("id")), false); }},
                 {"release", [](const Json& request) { return Json(objects.erase(request.at("id"))); }}};
  all.merge(model_operations());
  all.merge(package_operations());
  return all;
}

const char* kind_of(const std::exception& error) {
  if (dynamic_cast<const InvalidArgument*>(&error) || dynamic_cast<const Json::exception*>(&error))
    return "InvalidArgument";
  if (dynamic_cast<const FileError*>(&error)) return "FileError";
  if (dynamic_cast<const Unsupported*>(&error)) return "Unsupported";
  if (dynamic_cast<const OutOfMemory*>(&error) || dynamic_cast<const std::bad_alloc*>(&error)) return "OutOfMemory";
  return dynamic_cast<const DeviceLost*>(&error) ? "DeviceLost" : "InternalError";
}

Json answer_to(const char* text) {
  static const Operations operations = all_operations();
  try {
    const Json request = Json::parse(text);
    return {{"result", operations.at(request.at("operation"))(request)}};
  } catch (const std::exception& error) {
    return {{"error", {{"name", kind_of(error)}, {"message", error.what()}}}};
  }
}

void write_file(const fs::path& path, std::span<const std::byte> bytes) {
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "wb"), std::fclose);
  if (!file || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size())
    throw FileError("cannot keep a file named " + path.string());
}

}  // namespace

void report(const Json& news) { send_report(text_of(news).c_str()); }

int keep_erased(std::shared_ptr<void> object) {
  static int count = 0;
  objects[++count] = std::move(object);
  return count;
}

void* find_erased(int id) {
  if (!objects.contains(id)) throw InvalidArgument("this session, kernel or tensor has been released");
  return objects[id].get();
}

std::span<const std::byte> bytes_in(const Json& place) {
  return {reinterpret_cast<const std::byte*>(place.at("address").get<uintptr_t>()), place.at("bytes").get<size_t>()};
}

DType dtype_in(const Json& name) {
  for (int number = 0; number <= static_cast<int>(DType::string); ++number) {
    if (name == to_string(static_cast<DType>(number))) return static_cast<DType>(number);
  }
  throw InvalidArgument("there is no element type " + text_of(name));
}

NamedTensors tensors_in(const Json& pairs) {
  NamedTensors tensors;
  for (const Json& pair : pairs) tensors.emplace(pair.at(0), tensor_in(pair.at(1)));
  return tensors;
}

Json to_json(const NamedTensors& tensors, FunctionRef<bool(const std::string&)> stays) {
  Json pairs = Json::array();
  // Reading can fail, and must not leave the others kept.
  for (const bool is_kept : {false, true}) {
    for (const auto& [name, tensor] : tensors) {
      if (stays(name) == is_kept) pairs.push_back(Json::array({name, contents_of(tensor, is_kept)}));
    }
  }
  return pairs;
}

Folder::Folder(const Json& files) {
  fs::remove_all(folder_name);
  for (const Json& file : files) {
    const fs::path name = fs::path(file.at(0).get<std::string>()).lexically_normal();
    if (name.empty() || name.is_absolute() || *name.begin() == "..")
      throw FileError("the path " + text_of(file[0]) + " leaves its folder");
    write_file(path(name), bytes_in(file.at(1)));
  }
}

Folder::~Folder() {
  std::error_code ignored;
  fs::remove_all(folder_name, ignored);
}

std::string Folder::path(const std::string& name) const { return fs::path(folder_name) / name; }

/// The answer stays valid until the next call.
__attribute__((export_name("call"))) const char* call(const char* request) {
  static std::string answer;
  lent.clear();
  answer = text_of(answer_to(request));
  return answer.c_str();
}

}  // namespace treadle::web
