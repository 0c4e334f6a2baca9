#pragma once

#include <map>
#include <memory>
#include <string>

#include "stand_ins/common/checks.h"

// As much of the Objective-C runtime as sending a message takes.
namespace stand_in::metal {

using Unsigned = unsigned long;
using Implementation = void (*)();

struct Object {
  using Methods = std::map<std::string, Implementation, std::less<>>;

  Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;

  /// Besides retain and release.
  virtual const Methods& methods() const = 0;

  int references = 1;
};

template <auto member>
struct Method;

template <class Class, class Result, class... Arguments, Result (Class::*member)(Arguments...)>
struct Method<member> {
  static Result call(Object* receiver, void* /*selector*/, Arguments... arguments) {
    const auto held = exclusively();
    return (static_cast<Class*>(receiver)->*member)(arguments...);
  }
};

template <auto member>
Implementation method() {
  return reinterpret_cast<Implementation>(&Method<member>::call);
}

void release_object(Object* object);
/// Leaves the object to the calling thread's pool, which must exist.
Object* autorelease(Object* object);

template <class Class>
std::shared_ptr<Class> retained(Object* object) {
  if (object == nullptr) return nullptr;
  auto* const typed = dynamic_cast<Class*>(object);
  expect(typed != nullptr, "an argument is an object of another class");
  ++object->references;
  return {typed, release_object};
}

struct String : Object {
  explicit String(std::string content) : text(std::move(content)) {}

  const Methods& methods() const override;
  const char* utf8() { return text.c_str(); }
  /// It also serves as an NSError.
  Object* description() { return this; }

  std::string text;
};

}  // namespace stand_in::metal
