#include "formats/npy.h"

#include <algorithm>

#include "formats/byte_reader.h"
#include "formats/npy_header.h"
#include "formats/utf8.h"
#include "formats/zip.h"

namespace treadle::formats {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

SharedBytes swap_bytes(std::string_view data, int word_bytes) {
  std::string swapped(data);
  for (auto word = swapped.begin(); word != swapped.end(); word += word_bytes) std::reverse(word, word + word_bytes);
  return SharedBytes::adopt(std::move(swapped));
}

SharedBytes to_row_major(std::string_view data, const std::vector<int64_t>& shape, int64_t item_bytes) {
  std::vector<int64_t> strides(shape.size(), item_bytes);
  for (size_t axis = 1; axis < shape.size(); ++axis) strides[axis] = strides[axis - 1] * shape[axis - 1];
  std::string result(data.size(), '\0');
  std::vector<int64_t> position(shape.size());
  int64_t from = 0;
  for (size_t to = 0; to < result.size(); to += item_bytes) {
    std::memcpy(&result[to], &data[from], item_bytes);
    for (size_t axis = shape.size(); axis-- > 0;) {
      from += strides[axis];
      if (++position[axis] < shape[axis]) break;
      from -= strides[axis] * shape[axis];
      position[axis] = 0;
    }
  }
  return SharedBytes::adopt(std::move(result));
}

std::vector<std::string> decode_strings(std::string_view data, const NpyHeader& header) {
  std::vector<std::string> strings;
  for (size_t start = 0; start < data.size(); start += header.item_bytes) {
    std::string text(data.substr(start, header.item_bytes));
    if (header.word_bytes == 4) {
      std::u32string codes(text.size() / 4, U'\0');
      std::memcpy(codes.data(), text.data(), text.size());
      text = to_utf8(codes);
    }
    text.erase(text.find_last_not_of('\0') + 1);
    strings.push_back(std::move(text));
  }
  return strings;
}

std::string file_of(const Array& array, int64_t item_bytes, std::string_view data) {
  std::string header = print_npy_header(array.dtype, item_bytes, array.shape);
  // The data starts at a multiple of 64 bytes, after the magic, the version, the length and a newline.
  header.append(63 - (magic.size() + 4 + header.size()) % 64, ' ') += '\n';
  std::string file(magic);
  file += {1, 0, static_cast<char>(header.size() & 0xFF), static_cast<char>(header.size() >> 8)};
  file.append(header).append(data);
  return file;
}

}  // namespace

bool is_npy(std::string_view bytes) { return bytes.starts_with(magic); }

Array read_npy(const SharedBytes& file) {
  refuse_lfs_pointer(file.view);
  require<FileError>(is_npy(file.view), "this is not a .npy file");
  ByteReader reader(file.view);
  const int version = reader.skip(magic.size()).read<uint8_t>();
  require<Unsupported>(version >= 1 && version <= 3, "the .npy version is {}; expected 1 to 3", version);
  reader.skip(1);
  const NpyHeader header =
      parse_npy_header(reader.take(version == 1 ? reader.read<uint16_t>() : reader.read<uint32_t>()));

  const int64_t count = checked_element_count(header.shape);
  require<FileError>(header.item_bytes > 0 || count == 0, "the strings have a width of 0");
  require<FileError>(count == 0 || std::cmp_less_equal(count, reader.rest().size() / header.item_bytes),
                     "the file is cut short: {} bytes cannot hold {} {}", reader.rest().size(), header.dtype,
                     header.shape);
  SharedBytes data = file.slice(reader.take(count * header.item_bytes));
  if (header.big_endian && header.word_bytes > 1) data = swap_bytes(data.view, header.word_bytes);
  if (header.fortran_order && count > 1) data = to_row_major(data.view, header.shape, header.item_bytes);
  if (header.dtype == DType::string) return {header.dtype, header.shape, {}, decode_strings(data.view, header)};
  return {header.dtype, header.shape, data};
}

std::string write_npy(const Array& array) {
  if (array.dtype != DType::string) return file_of(array, byte_width(array.dtype), array.bytes.view);
  size_t width = 1;
  for (const std::string& text : array.strings) width = std::max(width, from_utf8(text).size());
  std::u32string padded;
  for (const std::string& text : array.strings) {
    const std::u32string codes = from_utf8(text);
    padded.append(codes).append(width - codes.size(), U'\0');
  }
  return file_of(array, static_cast<int64_t>(width) * 4,
                 {reinterpret_cast<const char*>(padded.data()), padded.size() * 4});
}

std::vector<NamedArray> read_npz(const SharedBytes& file) {
  refuse_lfs_pointer(file.view);
  std::vector<NamedArray> arrays;
  for (const ZipEntry& entry : list_zip(file.view)) {
    std::string_view name = entry.name;
    if (name.ends_with(".npy")) name.remove_suffix(4);
    arrays.push_back({std::string(name), with_context(entry.name, [&] { return read_npy(extract(file, entry)); })});
  }
  return arrays;
}

}  // namespace treadle::formats
