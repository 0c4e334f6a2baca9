#pragma once

#include <cstdint>
#include <memory>
#include <string>

// Metal is called through the Objective-C runtime, so that building needs neither that language nor Apple's headers.
namespace treadle::device::metal {

struct Object;
using Owned = std::shared_ptr<Object>;
using Unsigned = unsigned long;  ///< NSUInteger

struct Framework {
  Object* (*MTLCopyAllDevices)();
  Object* (*objc_getClass)(const char* name);
  Object* (*object_getClass)(Object* object);
  void* (*sel_registerName)(const char* name);
  void (*(*class_getMethodImplementation)(Object* type, void* selector))();
  void* (*objc_autoreleasePoolPush)();
  void (*objc_autoreleasePoolPop)(void* pool);
};

/// Loaded on first use. Throws `Unsupported` if that cannot be done.
const Framework& api();

/// The arguments must have exactly the types that the method declares, and the receiver must not be null.
template <class Result = void, class... Arguments>
Result send(Object* receiver, const char* method, Arguments... arguments) {
  void* const selector = api().sel_registerName(method);
  const auto implementation = api().class_getMethodImplementation(api().object_getClass(receiver), selector);
  return reinterpret_cast<Result (*)(Object*, void*, Arguments...)>(implementation)(receiver, selector, arguments...);
}

/// Takes over the result of a method whose name starts with "new" or "copy". It may be null.
Owned adopt(Object* object);
/// Keeps any other result beyond the current pool.
Owned retain(Object* object);
Owned create(const char* class_name);

/// Frees the temporary objects that Metal makes while it exists. Every way into this back end opens one.
class Pool {
 public:
  Pool() : handle_(api().objc_autoreleasePoolPush()) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { api().objc_autoreleasePoolPop(handle_); }

 private:
  void* handle_;
};

/// A temporary NSString.
Object* string_of(const std::string& text);
std::string text_of(Object* string);
/// What an NSError says. It may be null.
std::string message_of(Object* error);

}  // namespace treadle::device::metal
