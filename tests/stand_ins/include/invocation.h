#pragma once

// What a kernel that was compiled for the host knows of where it runs.
namespace stand_in {

struct Invocation {
  unsigned group;
  unsigned local;
  unsigned subgroup_width;
  void (*barrier)();
  /// Waits for the rest of the subgroup, and gives what each lane passed.
  const void* const* (*meet)(const void* mine);
};

using Entry = void(Invocation* running, void** arguments);

/// Takes whatever type the parameter has.
struct Argument {
  void* at;

  template <class T>
  operator T() const {
    return *static_cast<T*>(at);
  }
};

/// Always the one that is running.
inline Invocation* self = nullptr;

inline unsigned lane() { return self->local % self->subgroup_width; }

/// Calls `use` with a function that gives any lane's `mine`.
template <class T, class Use>
auto with_lanes(const T& mine, Use use) {
  const void* const* all = self->meet(&mine);
  const auto result = use([all](unsigned from) -> const T& { return *static_cast<const T*>(all[from]); });
  self->meet(&mine);
  return result;
}

template <class T>
T read_lane(T mine, unsigned from) {
  return with_lanes(mine, [from](auto of) { return of(from % self->subgroup_width); });
}

/// Only one invocation runs at a time.
template <class T>
T replace(T* at, T value) {
  const T old = *at;
  *at = value;
  return old;
}

inline float from_bfloat(unsigned short bits) { return __builtin_bit_cast(float, unsigned{bits} << 16); }

}  // namespace stand_in
