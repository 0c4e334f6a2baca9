#include "base/error.h"
#include "formats/safetensors.h"
#include "target.h"

namespace treadle::fuzz {

void try_input(std::string_view input) {
  for (const auto& [name, array] : formats::read_safetensors({input, nullptr}).arrays) {
    const std::string copy(array.bytes.view);
    internal_check(std::ssize(copy) == byte_size(array.dtype, formats::checked_element_count(array.shape)),
                   "an array's bytes do not match its shape");
  }
}

}  // namespace treadle::fuzz
