#include "base/error.h"
#include "formats/gzip.h"
#include "formats/matrix_market.h"
#include "target.h"

namespace treadle::fuzz {

void try_input(std::string_view input) {
  const std::string text = formats::is_gzip(input) ? formats::gunzip(input) : std::string(input);
  const std::string written = formats::write_matrix_market(formats::read_matrix_market(text), input, DType::f64);
  try {
    internal_check(formats::write_matrix_market(formats::read_matrix_market(written), input, DType::f64) == written,
                   "a matrix changed when it was written and read again");
  } catch (const FileError& error) {
    internal_error(error.what());
  }
}

}  // namespace treadle::fuzz
