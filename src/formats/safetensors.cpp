#include "formats/safetensors.h"

#include <cstring>
#include <map>

#include "jinja/fields.h"
#include "jinja/strings.h"

namespace treadle::formats {
namespace {

Array read_described(const jinja::Fields& entry, const SharedBytes& data) {
  static const std::map<std::string, DType, std::less<>> types{
      {"BOOL", DType::boolean}, {"U8", DType::u8},   {"I8", DType::i8},   {"U16", DType::u16}, {"I16", DType::i16},
      {"U32", DType::u32},      {"I32", DType::i32}, {"U64", DType::u64}, {"I64", DType::i64}, {"F16", DType::f16},
      {"BF16", DType::bf16},    {"F32", DType::f32}, {"F64", DType::f64}};
  const auto type = types.find(entry.get<std::string>("dtype"));
  require(type != types.end(), "the type {} is not supported", entry["dtype"].describe());
  Array array{type->second, entry.get<std::vector<int64_t>>("shape")};
  const int64_t bytes = byte_size(array.dtype, checked_element_count(array.shape));
  const auto ends = entry.get<std::vector<int64_t>>("data_offsets");
  require(ends.size() == 2 && ends[0] >= 0 && ends[1] >= ends[0] && ends[1] - ends[0] == bytes,
          "a {} array of shape {} takes {} bytes, but its data_offsets are {}", array.dtype, array.shape, bytes, ends);
  require(ends[1] <= std::ssize(data.view), "it ends at byte {} of the data, which has only {}; the file is cut short",
          ends[1], data.view.size());
  array.bytes = data.slice(data.view.substr(ends[0], bytes));
  return array;
}

}  // namespace

std::vector<NamedArray> read_safetensors(const SharedBytes& file) {
  constexpr uint64_t longest_header = 100'000'000;
  refuse_lfs_pointer(file.view);
  uint64_t length = UINT64_MAX;
  if (file.view.size() >= sizeof length) std::memcpy(&length, file.view.data(), sizeof length);
  require<FileError>(length <= longest_header && sizeof length + length <= file.view.size(),
                     "this is no safetensors file, or it is cut short in its header");
  const SharedBytes data = file.slice(file.view.substr(sizeof length + length));
  return jinja::reading_file("the header", [&] {
    const jinja::Fields header = jinja::Fields::parse(file.view.substr(sizeof length, length));
    std::vector<NamedArray> arrays;
    for (const auto& [key, entry] : header.members()) {
      if (key.string() == "__metadata__") continue;
      arrays.push_back({key.string(), with_context(jinja::excerpt(key.string(), 200),
                                                   [&, &fields = entry] { return read_described(fields, data); })});
    }
    return arrays;
  });
}

}  // namespace treadle::formats
