#include "base/error.h"
#include "formats/npy.h"
#include "formats/zip.h"
#include "target.h"

namespace treadle::fuzz {
namespace {

void check_round_trip(const formats::Array& array) {
  const formats::Array again = formats::read_npy(SharedBytes::adopt(formats::write_npy(array)));
  internal_check(again.dtype == array.dtype && again.shape == array.shape && again.bytes.view == array.bytes.view &&
                     again.strings.size() == array.strings.size(),
                 "an array changed when it was written and read again");
}

}  // namespace

void try_input(std::string_view input) {
  if (!formats::is_zip(input)) return check_round_trip(formats::read_npy({input}));
  for (const formats::NamedArray& named : formats::read_npz({input})) check_round_trip(named.array);
}

}  // namespace treadle::fuzz
