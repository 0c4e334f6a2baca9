#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <utility>

#include "treadle/export.h"

namespace treadle {

/// The base of everything Treadle throws. After any error but `DeviceLost`, devices and models still work.
class TREADLE_API Error : public std::exception {
 public:
  explicit Error(std::string message) : message_(std::move(message)) {}
  const char* what() const noexcept override { return message_.c_str(); }

  /// Puts the file, node or argument at fault in front of the message.
  void add_context(std::string_view where) { message_ = std::string(where) + ": " + message_; }

 private:
  std::string message_;
};

/// An argument has the wrong name, type, shape or value.
class TREADLE_API InvalidArgument : public Error {
  using Error::Error;
};

/// A file is missing, unreadable, unwritable or malformed.
class TREADLE_API FileError : public Error {
  using Error::Error;
};

/// The request is valid, but Treadle or this device cannot serve it.
class TREADLE_API Unsupported : public Error {
  using Error::Error;
};

class TREADLE_API OutOfMemory : public Error {
  using Error::Error;
};

/// The device has gone, or a kernel faulted on it.
class TREADLE_API DeviceLost : public Error {
  using Error::Error;
};

/// A bug in Treadle.
class TREADLE_API InternalError : public Error {
  using Error::Error;
};

}  // namespace treadle
