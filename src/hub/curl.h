#pragma once

#include <cstdint>

/// The part of libcurl that we use. It is opened on demand, and its numbers have never changed.
namespace treadle::hub::curl {

struct Easy;
struct List;

enum class Option : int32_t {
  low_speed_limit = 19,
  low_speed_time = 20,
  no_progress = 43,
  no_body = 44,
  connect_timeout = 78,
  buffer_size = 98,
  no_signal = 99,
  write_data = 10001,
  url = 10002,
  proxy = 10004,
  error_buffer = 10010,
  user_agent = 10018,
  http_header = 10023,
  header_data = 10029,
  progress_data = 10057,
  certificates = 10065,
  write_function = 20011,
  header_function = 20079,
  progress_function = 20219,
};

enum class Info : int32_t { redirect_url = 0x100000 + 31 };

constexpr int error_buffer_size = 256;

struct Library {
  Easy* (*easy_init)();
  void (*easy_cleanup)(Easy*);
  void (*easy_reset)(Easy*);
  int (*easy_setopt)(Easy*, Option, ...);
  int (*easy_getinfo)(Easy*, Info, ...);
  int (*easy_perform)(Easy*);
  const char* (*easy_strerror)(int);
  List* (*slist_append)(List*, const char*);
  void (*slist_free_all)(List*);
};

/// Throws `Unsupported` if libcurl is not installed.
const Library& library();

}  // namespace treadle::hub::curl
