#include "formats/npy.h"

#include <numeric>

#include "base/error.h"
#include "support/errors.h"

namespace treadle::formats {
namespace {

using Sizes = std::vector<int64_t>;

SharedBytes fixture(const std::string& name) { return map_file("tests/formats/data/" + name); }

std::string counting_bytes() {
  std::vector<float> values(24);
  std::iota(values.begin(), values.end(), 0.0F);
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
}

SharedBytes with_header(const std::string& header) {
  return SharedBytes::adopt(std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header);
}

TEST(Npy, ReadsEveryVersionAndOrder) {
  for (const char* name : {"version1.npy", "version2.npy", "version3.npy", "fortran.npy", "big_endian.npy"}) {
    const Array array = read_npy(fixture(name));
    EXPECT_EQ(array.dtype, DType::f32) << name;
    EXPECT_EQ(array.shape, (Sizes{2, 3, 4})) << name;
    EXPECT_EQ(array.bytes.view, counting_bytes()) << name;
  }
  const Array complex = read_npy(fixture("big_endian_fortran_complex.npy"));
  EXPECT_EQ(complex.dtype, DType::c64);
  EXPECT_EQ(complex.bytes.view, counting_bytes());
  EXPECT_EQ(read_npy(fixture("strings.npy")).strings, (std::vector<std::string>{"", "naïve", "a€😀"}));
}

TEST(Npy, WritesWhatNumPyWrites) {
  for (const char* name : {"version1.npy", "scalar.npy", "empty.npy", "strings.npy"}) {
    EXPECT_EQ(write_npy(read_npy(fixture(name))), fixture(name).view) << name;
  }
  EXPECT_ERROR(write_npy({DType::bf16, {0}}), Unsupported, "cannot hold bfloat16");
}

TEST(Npy, ReadsArchives) {
  for (const char* name : {"stored.npz", "compressed.npz"}) {
    const std::vector<NamedArray> arrays = read_npz(fixture(name));
    ASSERT_EQ(arrays.size(), 2) << name;
    EXPECT_EQ(arrays[0].name, "counting");
    EXPECT_EQ(arrays[0].array.bytes.view, counting_bytes());
    EXPECT_EQ(arrays[1].name, "flag");
    EXPECT_EQ(arrays[1].array.bytes.view, std::string_view("\1\0", 2));
  }
}

TEST(Npy, RefusesBadHeaders) {
  EXPECT_ERROR(read_npy(fixture("structured.npy")), Unsupported, "structured");
  EXPECT_ERROR(read_npy(with_header("{'descr': '|O', 'shape': ()}")), Unsupported, "Python objects");
  EXPECT_ERROR(read_npy(with_header("{'descr': '<f4', 'shape': (-1,)}")), FileError, "negative");
  EXPECT_ERROR(read_npy(with_header("{'descr': '<f4', 'shape': (4294967296, 4294967296)}")), FileError, "limit");
  EXPECT_ERROR(read_npy(with_header("{'descr': '<f4', 'shape': (1000000000000,)}")), FileError, "cut short");
  EXPECT_ERROR(read_npy(with_header("{'descr': '<f4'}")), FileError, "lacks 'shape'");
  EXPECT_ERROR(read_npy(SharedBytes::adopt("version https://git-lfs.github.com/spec/v1\n")), FileError, "Git LFS");
}

TEST(Npy, RefusesEveryTruncation) {
  const SharedBytes array = fixture("version2.npy");
  for (size_t size = 0; size < array.view.size(); ++size) {
    EXPECT_THROW(read_npy(array.slice(array.view.substr(0, size))), FileError) << size;
  }
  const SharedBytes archive = fixture("compressed.npz");
  for (size_t size = 0; size < archive.view.size() - 2; ++size) {
    EXPECT_THROW(read_npz(archive.slice(archive.view.substr(0, size))), FileError) << size;
  }
}

TEST(Npy, DamagedArchivesNeverGiveWrongData) {
  for (const char* name : {"stored.npz", "compressed.npz"}) {
    const SharedBytes archive = fixture(name);
    int refused = 0;
    for (size_t at = 0; at < archive.view.size(); ++at) {
      std::string damaged(archive.view);
      damaged[at] ^= 0x55;
      try {
        const std::vector<NamedArray> arrays = read_npz(SharedBytes::adopt(damaged));
        EXPECT_EQ(arrays.at(0).array.bytes.view, counting_bytes()) << name << " at " << at;
      } catch (const Error&) {
        ++refused;
      }
    }
    EXPECT_GT(refused, 200);
  }
}

}  // namespace
}  // namespace treadle::formats
