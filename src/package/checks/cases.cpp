#include "package/checks/cases.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numbers>

#include "base/error.h"
#include "base/hash.h"
#include "base/scalar.h"
#include "jinja/operators.h"
#include "jinja/strings.h"
#include "package/manifest/common_fields.h"
#include "package/manifest/types.h"

namespace treadle::package {
namespace {

constexpr int64_t most_case_bytes = int64_t{2} << 30;

using Generator = std::function<Scalar(int64_t index)>;

/// Nothing if `dtype` cannot hold it.
std::optional<Scalar> to_element(const jinja::Value& value, DType dtype) {
  if (value.is_string() && is_float(dtype)) {
    const std::string& word = value.string();
    if (word != "NaN" && word != "Infinity" && word != "-Infinity") return std::nullopt;
    return Scalar::from_double(dtype, word == "NaN" ? NAN : word == "Infinity" ? INFINITY : -INFINITY);
  }
  if (is_float(dtype))
    return value.is_number() ? std::optional(Scalar::from_double(dtype, value.number())) : std::nullopt;
  int64_t integer = 0;
  if (value.is_string()) {
    const char* end = value.string().data() + value.string().size();
    const auto result = std::from_chars(value.string().data(), end, integer);
    if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  } else if (value.is_boolean() || jinja::retag_numbers(value).is_integer()) {
    integer = value.integer();
  } else {
    return std::nullopt;
  }
  const Scalar element = Scalar::from_integer(dtype, integer);
  return element.to_integer() == integer ? std::optional(element) : std::nullopt;
}

Scalar read_element(const Field& field, DType dtype) {
  const auto element = to_element(field.required().value(), dtype);
  field.check(element.has_value(), "{} cannot hold {}", dtype, field.value().describe());
  return *element;
}

std::vector<Scalar> read_elements(Field list, DType dtype, const Field& file) {
  if (list.value().is_object()) {
    constexpr std::string_view prefix = "#/fixtureArrays/";
    const Field reference = list["$ref"];
    reference.check(reference.text().starts_with(prefix), "expected {}NAME", prefix);
    list = file["fixtureArrays"][reference.text().substr(prefix.size())];
  }
  list.check(list.required().value().is_list(), "expected a list, got {}", list.value().describe());
  std::vector<Scalar> elements;
  for (const jinja::Value& item : list.value().list()) {
    const auto element = to_element(item, dtype);
    elements.push_back(element ? *element
                               : read_element({item, formatted("{}[{}]", list.path(), elements.size())}, dtype));
  }
  return elements;
}

/// The formula of `fillFloat32` is not published. This one is like it, which serves where no expected values are
/// listed.
Generator data_generator(const Field& data, DType dtype, int64_t count, const Field& file) {
  enum Kind : uint8_t { values, cycle, constant, linspace, waves };
  const size_t kind = data["kind"].choice({"values", "cycle", "constant", "linspace", "fillFloat32"});
  if (kind == values || kind == cycle) {
    std::vector<Scalar> elements = read_elements(data["values"], dtype, file);
    data["values"].check(kind == cycle ? !elements.empty() || count == 0 : std::ssize(elements) == count,
                         "the shape has {} elements, but there are {} values", count, elements.size());
    return [elements = std::move(elements)](int64_t i) { return elements[i % std::ssize(elements)]; };
  }
  if (kind == constant) return [element = read_element(data["value"], dtype)](int64_t) { return element; };
  if (kind == linspace) {
    return [=, start = data["start"].number(), end = data["end"].number()](int64_t i) {
      return Scalar::from_double(
          dtype, std::lerp(start, end, static_cast<double>(i) / static_cast<double>(std::max<int64_t>(count - 1, 1))));
    };
  }
  return [dtype, sine = data["sinStep"].number_or(0.13), cosine = data["cosStep"].number_or(0.29),
          scale = data["scale"].number_or(1), offset = data["offset"].number_or(0)](int64_t i) {
    const auto x = static_cast<double>(i);
    return Scalar::from_double(dtype, offset + scale * (std::sin(x * sine) + std::cos(x * cosine)) / 2);
  };
}

Generator distribution_generator(const Field& tensor, DType dtype) {
  enum Kind : uint8_t { normal, uniform, linear_mod, empty };
  const size_t kind =
      tensor["dist"] ? tensor["dist"].choice({"normal", "uniform", "linearMod", "empty"}) : size_t{normal};
  if (kind == empty) return [dtype](int64_t) { return Scalar{dtype}; };
  if (kind == linear_mod) {
    return [dtype, step = tensor["step"].number_or(1), modulus = static_cast<double>(tensor["mod"].integer(1))](
               int64_t i) { return Scalar::from_double(dtype, std::fmod(static_cast<double>(i) * step, modulus)); };
  }
  const uint64_t seed = tensor["seed"] ? tensor["seed"].integer() : 0;
  return [=, scale = tensor["scale"].number_or(1)](int64_t i) {
    const uint64_t bits = hash_combine(seed, i);
    const double first = (static_cast<double>(bits >> 32) + 0.5) * 0x1p-32;
    const double angle = static_cast<double>(bits & UINT32_MAX) * 0x1p-31 * std::numbers::pi;
    return Scalar::from_double(
        dtype, scale * (kind == uniform ? 2 * first - 1 : std::sqrt(-2 * std::log(first)) * std::cos(angle)));
  };
}

PackageValues read_values(const Field& field) {
  PackageValues values;
  for (const auto& [name, member] : field.members())
    values.emplace(name, with_context(member.path(), [&value = member.value()] { return from_jinja(value); }));
  return values;
}

}  // namespace

std::vector<Field> select_cases(const Field& file, const CaseFilter& filter, const Manifest& manifest) {
  require(filter.variant.empty() || std::ranges::count(manifest.variants, filter.variant, &Variant::id) != 0,
          "{} has no variant '{}'", manifest.id(), jinja::excerpt(filter.variant));
  std::vector<Field> cases = file["cases"].required().items();
  std::erase_if(cases, [&](const Field& one) { return one["name"].text().find(filter.name) == std::string::npos; });
  return cases;
}

PortType read_port_type(const Field& tensor) {
  PortType type{read_dtype(tensor["dtype"])};
  for (const Field& size : tensor["shape"].required().items(32)) type.shape.push_back(size.integer(0));
  return type;
}

PackageCase read_case(const Field& test_case, const Manifest& manifest) {
  PackageCase result{
      .name = test_case["name"].text(),
      .call = {read_values(test_case["attrs"]), read_values(test_case["args"]), read_values(test_case["tunables"])}};
  for (const auto& [name, tensor] : test_case["inputs"].members()) result.inputs[name] = read_port_type(tensor);
  for (const auto& [name, tensor] : test_case["outputs"].members()) {
    const PortType type = read_port_type(tensor);
    const Port* port = manifest.find_port(name);
    result.call.outputs[name] = {type.dtype, port != nullptr && port->shape ? std::nullopt : std::optional(type.shape)};
  }
  return result;
}

Tensor make_tensor(const Field& tensor, const Field& file) {
  const auto [dtype, shape] = read_port_type(tensor);
  const int64_t count = with_context(tensor.path(), [&sizes = shape] { return element_count(sizes); });
  const int64_t bytes = byte_size(dtype, count);
  tensor.check(bytes <= most_case_bytes, "it takes {}, but the limit is {}", format_bytes(bytes),
               format_bytes(most_case_bytes));
  const Generator element =
      tensor["data"] ? data_generator(tensor["data"], dtype, count, file) : distribution_generator(tensor, dtype);
  const auto elements = std::make_shared<std::string>(bytes, '\0');
  for (int64_t i = 0; i < count; ++i) element(i).write(elements->data(), i);
  return Tensor::borrow(dtype, shape, elements->data(), elements);
}

NamedTensors make_inputs(const Field& test_case, const Field& file) {
  NamedTensors inputs;
  for (const auto& [name, tensor] : test_case["inputs"].members()) inputs.emplace(name, make_tensor(tensor, file));
  return inputs;
}

}  // namespace treadle::package
