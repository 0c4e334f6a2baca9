#include "base/sha256.h"

#include "base/browser/imports.h"

namespace treadle {

void TREADLE_IMPORT(host, digest)(const char* bytes, size_t size, uint8_t* result);

Sha256 sha256(std::string_view bytes) {
  Sha256 result{};
  digest(bytes.data(), bytes.size(), result.data());
  return result;
}

}  // namespace treadle
