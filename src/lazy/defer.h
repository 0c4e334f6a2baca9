#pragma once

#include <bit>

#include "lazy/variable.h"
#include "ops/elementwise.h"

// Makes a function of src/ops a function of tensors: `defer("take", ops::take, x, indices, axis)`. The function is run
// at once on empty stand-ins, which checks the arguments and gives the results' types, and again when a plan is traced.
//
// | The parameter                    | takes                          | and in a plan is
// | `Value`; `Parts`                 | a real tensor; any tensor      | an argument, or fused
// | a vector of either               | a vector of tensors            | the same
// | `Expr`; `Shape`                  | an integer; a vector of them   | symbolic
// | anything else                    | itself                         | fixed
//
// An optional tensor that is missing becomes an empty value. A `Value` or `Parts` result gives a tensor, and a vector
// of them gives a vector.
namespace treadle::lazy {

/// Throws unless the device can compute with the type.
void require_type(const runtime::Context& context, DType dtype);
/// Throws for tensors that should have been on one stream.
[[noreturn]] void fail_apart(std::string_view name, const runtime::Context& one, const runtime::Context& other);

/// Gathers an operation and its tensors.
class Call {
 public:
  explicit Call(std::string_view name, bool by_parts = false, const Device* device = nullptr);

  /// These give positions in `Traced`. The tensor must outlive the call.
  size_t add_tensor(const Tensor& tensor);
  size_t add_extent(Extent extent);
  void fix_sizes() { operation_.fixes_sizes = true; }

  template <class Attribute>
  void add_attribute(const Attribute& attribute) {
    if constexpr (std::is_convertible_v<Attribute, std::string_view>) {
      operation_.structure.add(attribute.size()).add(std::string_view(attribute));
    } else if constexpr (requires { attribute.begin(); }) {
      operation_.structure.add(attribute.size());
      for (const auto& item : attribute) add_attribute(item);
    } else if constexpr (requires { attribute.has_value(); }) {
      add_attribute(attribute.has_value());
      if (attribute) add_attribute(*attribute);
    } else if constexpr (std::is_pointer_v<Attribute>) {
      operation_.structure.add(std::bit_cast<uintptr_t>(attribute));
    } else if constexpr (std::is_same_v<Attribute, double>) {
      operation_.structure.add(std::bit_cast<uint64_t>(attribute));
    } else {
      static_assert(std::is_integral_v<Attribute> || std::is_enum_v<Attribute>, "this type needs a Binder");
      operation_.structure.add(static_cast<uint64_t>(attribute));
    }
  }

  /// Either of these ends the call.
  Operation operation(decltype(Operation::body) body);
  std::vector<Tensor> results(decltype(Operation::body) body);

 private:
  Operation operation_;
  std::shared_ptr<runtime::Context> context_;
  std::vector<const Tensor*> tensors_;
};

/// `bind` adds an argument to a call, and gives a function that fetches its traced form.
template <class Attribute>
struct Binder {
  static auto bind(Call& call, const Attribute& attribute) {
    call.add_attribute(attribute);
    return [attribute](const Traced&) { return attribute; };
  }
};

template <class Value>
  requires std::is_same_v<Value, graph::Value> || std::is_same_v<Value, ops::Parts>
struct Binder<Value> {
  struct Fetch {
    std::optional<size_t> position;

    Value operator()(const Traced& traced) const {
      if constexpr (std::is_same_v<Value, ops::Parts>) {
        return position ? traced.tensors[*position] : Value();
      } else {
        return position ? traced.value(*position) : Value();
      }
    }
  };

  static Fetch bind(Call& call, const Tensor& tensor) { return {call.add_tensor(tensor)}; }
  static Fetch bind(Call& call, const std::optional<Tensor>& tensor) {
    call.add_attribute(tensor.has_value());
    return tensor ? bind(call, *tensor) : Fetch();
  }
};

template <>
struct Binder<ops::Operand> : Binder<graph::Value> {};

/// For an `Expr` that is a position, and not a size: fewer of its values get plans of their own.
struct Offset {
  int64_t value;
};

template <>
struct Binder<sym::Expr> {
  struct Fetch {
    size_t position;

    sym::Expr operator()(const Traced& traced) const { return traced.extents[position]; }
  };

  static Fetch bind(Call& call, int64_t size) { return {call.add_extent({Extent::Kind::size, size})}; }
  static Fetch bind(Call& call, Offset offset) { return {call.add_extent({Extent::Kind::offset, offset.value})}; }
};

template <class Item>
  requires requires { typename Binder<Item>::Fetch; }
struct Binder<std::vector<Item>> {
  struct Fetch {
    std::vector<typename Binder<Item>::Fetch> items;

    std::vector<Item> operator()(const Traced& traced) const {
      std::vector<Item> fetched;
      for (const auto& item : items) fetched.push_back(item(traced));
      return fetched;
    }
  };

  template <class Argument>
  static Fetch bind(Call& call, const std::vector<Argument>& arguments) {
    call.add_attribute(arguments.size());
    Fetch fetch;
    for (const Argument& argument : arguments) fetch.items.push_back(Binder<Item>::bind(call, argument));
    return fetch;
  }
};

std::vector<ops::Parts> as_results(const graph::Value& value);
std::vector<ops::Parts> as_results(const ops::Parts& value);
std::vector<ops::Parts> as_results(const std::vector<graph::Value>& values);
inline std::vector<ops::Parts> as_results(std::vector<ops::Parts> values) { return values; }

template <class Result, class... Parameters, class... Arguments>
auto defer(Call call, Result (*function)(Parameters...), const Arguments&... arguments) {
  call.add_attribute(function);
  std::vector<Tensor> results =
      call.results([function, ... fetch = Binder<std::remove_cvref_t<Parameters>>::bind(call, arguments)](
                       const Traced& traced) { return as_results(function(fetch(traced)...)); });
  if constexpr (requires(Result several) { several.begin(); }) {
    return results;
  } else {
    return std::move(results[0]);
  }
}

template <class Result, class... Parameters, class... Arguments>
auto defer(std::string_view name, Result (*function)(Parameters...), const Arguments&... arguments) {
  return defer(Call(name), function, arguments...);
}

/// For a function of real values that only moves or adds elements. It is run on each part of complex tensors.
inline Call by_parts(std::string_view name) { return Call(name, true); }
/// For a function that has no tensor to take its device from.
inline Call on_device(std::string_view name, const Device& device) { return Call(name, false, &device); }

/// While one lives, all operations stay pending, so that a routine of several fuses even on shared memory. The routine
/// must pass what it returns through `finish`.
class Routine {
 public:
  Routine();
  Routine(const Routine&) = delete;
  Routine& operator=(const Routine&) = delete;
  ~Routine();

  /// In the outermost routine, queues `result` if a single operation would have been queued.
  Tensor finish(Tensor result) const;

 private:
  bool is_nested_;
};

template <class Body>
Tensor in_routine(const Body& body) {
  const Routine routine;
  return routine.finish(body());
}

}  // namespace treadle::lazy
