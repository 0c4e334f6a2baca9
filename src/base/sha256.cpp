#include "base/sha256.h"

#include <mbedtls/sha256.h>
#include <mbedtls/version.h>

#if MBEDTLS_VERSION_MAJOR < 3
#define mbedtls_sha256 mbedtls_sha256_ret
#endif

namespace treadle {

Sha256 sha256(std::string_view bytes) {
  Sha256 digest{};
  mbedtls_sha256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data(), /*is224=*/0);
  return digest;
}

}  // namespace treadle
