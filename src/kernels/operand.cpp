#include "kernels/operand.h"

namespace treadle::kernels {

bool Strided::is_aligned_along(size_t axis, int elements) const {
  for (size_t other = 0; other < strides.size(); ++other) {
    if (other != axis && !is_multiple(strides[other], elements)) return false;
  }
  return strides[axis] == 1 && is_multiple(offset, elements);
}

std::optional<Strided> Strided::from_index(const Memory& memory, const Index& index, const Coordinates& at) {
  sym::Substitution origin;
  for (const Index& coordinate : at) {
    if (!coordinate.constant()) origin[name_of(coordinate)] = 0;
  }
  Strided strided{memory, substitute(index, origin), {}};
  for (const Index& coordinate : at) {
    sym::Substitution step = origin;
    if (!coordinate.constant()) step[name_of(coordinate)] = 1;
    strided.strides.push_back(substitute(index, step) - strided.offset);
  }
  return strided.index(at) == index ? std::optional(std::move(strided)) : std::nullopt;
}

Input Input::from(const Strided& strided, Shape shape, AxisOrder order, bool constant) {
  return {strided.memory.dtype,
          std::move(shape),
          std::move(order),
          strided,
          constant,
          [strided](const Builder& k, const Coordinates& at, const Condition& guard) {
            return widen(strided.memory.in(k).load(strided.index(at), guard));
          }};
}

Output Output::to(const Strided& strided, Shape shape, AxisOrder order) {
  return {.dtype = strided.memory.dtype,
          .shape = std::move(shape),
          .order = std::move(order),
          .store = [strided](const Builder& k, const Coordinates& at, const Value& value,
                             const Condition& guard) { strided.memory.in(k).store(strided.index(at), value, guard); },
          .strided = strided,
          .finish = [](const Builder&, const Coordinates&, const Value& value, const Condition&) { return value; }};
}

}  // namespace treadle::kernels
