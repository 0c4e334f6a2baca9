#include "stand_ins/metal/objects.h"

#include <set>
#include <vector>

namespace stand_in::metal {
namespace {

thread_local std::vector<std::vector<Object*>> pools;

Object* retain(Object* object, void* /*selector*/) {
  const auto held = exclusively();
  ++object->references;
  return object;
}

}  // namespace

void release_object(Object* object) {
  const auto held = exclusively();
  if (--object->references == 0) delete object;
}

Object* autorelease(Object* object) {
  expect(!pools.empty(), "a temporary object leaks, since the thread has no pool");
  return pools.back().emplace_back(object);
}

const Object::Methods& String::methods() const {
  static const Methods table{{"UTF8String", method<&String::utf8>()},
                             {"localizedDescription", method<&String::description>()}};
  return table;
}

/// An object is its own class.
STAND_IN_API Object* object_getClass(Object* object) { return object; }

STAND_IN_API const char* sel_registerName(const char* name) {
  const auto held = exclusively();
  static auto& names = *new std::set<std::string>;
  return names.insert(name).first->c_str();
}

STAND_IN_API Implementation class_getMethodImplementation(Object* type, const char* selector) {
  const std::string_view name = selector;
  expect(type != nullptr, formatted("{} was sent to nil", name));
  if (name == "retain") return reinterpret_cast<Implementation>(retain);
  if (name == "release")
    return reinterpret_cast<Implementation>(+[](Object* object, void*) { release_object(object); });
  const auto found = type->methods().find(name);
  expect(found != type->methods().end(), formatted("the receiver of {} has no such method", name));
  return found->second;
}

STAND_IN_API void* objc_autoreleasePoolPush() { return &pools.emplace_back(); }

STAND_IN_API void objc_autoreleasePoolPop(void* /*pool*/) {
  const std::vector<Object*> objects = std::move(pools.back());
  pools.pop_back();
  for (Object* object : objects) release_object(object);
}

}  // namespace stand_in::metal
