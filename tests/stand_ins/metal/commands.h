#pragma once

#include "stand_ins/metal/objects.h"

namespace stand_in::metal {

struct Buffer : Object {
  Buffer(void* memory, Unsigned bytes) : address(static_cast<char*>(memory)), length(bytes) {}
  ~Buffer() override;

  const Methods& methods() const override;
  void* contents() { return address; }

  char* address;
  Unsigned length;
};

Object* new_command_queue();

}  // namespace stand_in::metal
