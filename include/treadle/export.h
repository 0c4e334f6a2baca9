#pragma once

/// Marks what the shared library exports. Everything else in it is hidden.
#if defined(__GNUC__)
#define TREADLE_API __attribute__((visibility("default")))
#else
#define TREADLE_API
#endif
