#include "formats/safetensors.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/math.h"
#include "formats/utf8.h"
#include "jinja/fields.h"
#include "jinja/strings.h"

namespace treadle::formats {
namespace {

const std::string metadata_key = "__metadata__";

const auto& types_by_name() {
  static const std::map<std::string, DType, std::less<>> types{
      {"BOOL", DType::boolean}, {"U8", DType::u8},   {"I8", DType::i8},   {"U16", DType::u16}, {"I16", DType::i16},
      {"U32", DType::u32},      {"I32", DType::i32}, {"U64", DType::u64}, {"I64", DType::i64}, {"F16", DType::f16},
      {"BF16", DType::bf16},    {"F32", DType::f32}, {"F64", DType::f64}, {"C64", DType::c64}};
  return types;
}

Array read_described(const jinja::Fields& entry, const SharedBytes& data) {
  const auto type = types_by_name().find(entry.get<std::string>("dtype"));
  require(type != types_by_name().end(), "the type {} is not supported", entry["dtype"].describe());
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

Safetensors read_safetensors(const SharedBytes& file) {
  constexpr uint64_t longest_header = 100'000'000;
  refuse_lfs_pointer(file.view);
  uint64_t length = UINT64_MAX;
  if (file.view.size() >= sizeof length) std::memcpy(&length, file.view.data(), sizeof length);
  require<FileError>(length <= longest_header && sizeof length + length <= file.view.size(),
                     "this is no safetensors file, or it is cut short in its header");
  const SharedBytes data = file.slice(file.view.substr(sizeof length + length));
  return jinja::reading_file("the header", [&] {
    const jinja::Fields header = jinja::Fields::parse(file.view.substr(sizeof length, length));
    Safetensors contents;
    const auto metadata = header.get<jinja::Fields>(metadata_key, {});
    for (const auto& [key, text] : metadata.members()) {
      if (text.is_string()) contents.metadata[key.string()] = text.string();
    }
    for (const auto& [key, entry] : header.members()) {
      if (key.string() == metadata_key) continue;
      contents.arrays.push_back({key.string(), with_context(jinja::excerpt(key.string(), 200), [&, &fields = entry] {
                                   return read_described(fields, data);
                                 })});
    }
    return contents;
  });
}

void write_safetensors(const std::string& path, const Safetensors& contents) {
  // With the widest types first, every array is aligned.
  std::vector<NamedArray> arrays = contents.arrays;
  std::ranges::stable_sort(arrays, std::greater(),
                           [](const NamedArray& named) { return bit_width(named.array.dtype); });
  jinja::Object metadata;
  for (const auto& [key, text] : contents.metadata) metadata.set(key, text);
  jinja::Object header{{metadata_key, std::move(metadata)}};
  std::vector<std::string_view> pieces(2);
  size_t end = 0;
  for (const auto& [name, array] : arrays) {
    const auto type = std::ranges::find(types_by_name(), array.dtype, [](const auto& entry) { return entry.second; });
    require<Unsupported>(type != types_by_name().end(), "{} is {}, which safetensors cannot hold", name, array.dtype);
    require(name != metadata_key && valid_utf8(name) == name, "a tensor's name must be UTF-8, and not {}",
            metadata_key);
    const size_t start = std::exchange(end, end + pieces.emplace_back(array.bytes.view).size());
    header.set(name, jinja::Object{{"dtype", type->first},
                                   {"shape", jinja::Value::list_of(array.shape)},
                                   {"data_offsets", jinja::List{start, end}}});
  }
  std::string text = to_json(std::move(header), {.item_separator = ",", .key_separator = ":"});
  text.resize(round_up(std::ssize(text), 8), ' ');
  const uint64_t length = text.size();
  pieces[0] = {reinterpret_cast<const char*>(&length), sizeof length};
  pieces[1] = text;
  write_file_durably(path, pieces);
}

}  // namespace treadle::formats
