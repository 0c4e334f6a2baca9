#include "device/metal/objects.h"

#include "device/driver_library.h"
#include "device/exiting.h"

namespace treadle::device::metal {
namespace {

Framework load_framework() {
  // The runtime's functions are found among the libraries that the framework links.
  const SharedLibrary library =
      open_driver_library("TREADLE_METAL_LIBRARY", {"/System/Library/Frameworks/Metal.framework/Metal"},
                          "Metal is part of macOS, so use another device here");
  Framework framework{};
  library.bind(framework.MTLCopyAllDevices, "MTLCopyAllDevices");
  library.bind(framework.objc_getClass, "objc_getClass");
  library.bind(framework.object_getClass, "object_getClass");
  library.bind(framework.sel_registerName, "sel_registerName");
  library.bind(framework.class_getMethodImplementation, "class_getMethodImplementation");
  library.bind(framework.objc_autoreleasePoolPush, "objc_autoreleasePoolPush");
  library.bind(framework.objc_autoreleasePoolPop, "objc_autoreleasePoolPop");
  return framework;
}

}  // namespace

const Framework& api() {
  static const Framework framework = load_framework();
  return framework;
}

Owned adopt(Object* object) {
  if (object == nullptr) return nullptr;
  return {object, [](Object* owned) {
            if (is_exiting()) return;
            const Pool pool;
            send(owned, "release");
          }};
}

Owned retain(Object* object) { return adopt(object != nullptr ? send<Object*>(object, "retain") : nullptr); }

Owned create(const char* class_name) { return adopt(send<Object*>(api().objc_getClass(class_name), "new")); }

Object* string_of(const std::string& text) {
  return send<Object*>(api().objc_getClass("NSString"), "stringWithUTF8String:", text.c_str());
}

std::string text_of(Object* string) { return send<const char*>(string, "UTF8String"); }

std::string message_of(Object* error) {
  return error != nullptr ? text_of(send<Object*>(error, "localizedDescription")) : "Metal gave no reason";
}

}  // namespace treadle::device::metal
