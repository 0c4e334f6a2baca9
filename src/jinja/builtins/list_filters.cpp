#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "jinja/access.h"
#include "jinja/builtins/builtins.h"
#include "jinja/operators.h"
#include "jinja/strings.h"
#include "jinja/text.h"

namespace treadle::jinja {
namespace {

/// A copy of the items, paid for.
List take_items(Runtime& runtime, const Value& subject) {
  List items = items_of(runtime, subject).list();
  runtime.spend(std::ssize(items));
  return items;
}

/// Follows a path such as "function.name" or "pair.0". With no path, the item itself.
Value follow(Runtime& runtime, Value item, const Value& path) {
  if (!path.is_string()) return path.is_nothing() ? item : item_of(runtime, item, path);
  runtime.spend(1 + path.weight() / 2);
  for (const std::string_view part : split(path.string(), ".")) {
    int64_t index = 0;
    const auto [end, error] = std::from_chars(part.data(), part.data() + part.size(), index);
    item =
        item_of(runtime, item, error == std::errc() && end == part.data() + part.size() ? Value(index) : Value(part));
  }
  return item;
}

struct Keyed {
  Value key;
  Value item;
};

std::vector<Keyed> with_keys(Runtime& runtime, const Value& subject, const Value& case_sensitive, const Value& path) {
  std::vector<Keyed> all;
  for (const Value& item : take_items(runtime, subject)) {
    const Value key = follow(runtime, item, path);
    all.push_back({key.is_string() && !is_true(case_sensitive) ? runtime.admit(to_lower(key.string())) : key, item});
  }
  return all;
}

Value sort_keyed(Runtime& runtime, std::vector<Keyed> all, const Value& reverse) {
  // Not-a-number has no order, which a sort must be able to count on.
  for (const Keyed& keyed : all) require(are_equal(runtime, keyed.key, keyed.key), "not-a-number cannot be sorted");
  std::ranges::stable_sort(all, [&, is_reversed = is_true(reverse)](const Keyed& a, const Keyed& b) {
    return is_reversed ? is_less(runtime, b.key, a.key) : is_less(runtime, a.key, b.key);
  });
  List items;
  for (Keyed& keyed : all) items.push_back(std::move(keyed.item));
  return items;
}

Value sorted(Runtime& runtime, const Value& subject, const Arguments& arguments) {
  return sort_keyed(runtime,
                    with_keys(runtime, subject, arguments.get(1, "case_sensitive"), arguments.get(2, "attribute")),
                    arguments.get(0, "reverse"));
}

Value pairs(Runtime& runtime, const Value& subject, const Arguments& /*arguments*/) {
  List items;
  if (subject.is_undefined()) return items;
  runtime.spend(2 * std::ssize(subject.object()));
  for (const auto& [key, value] : subject.object()) items.push_back(Value::tuple({key, value}));
  return items;
}

Value sorted_pairs(Runtime& runtime, const Value& subject, const Arguments& arguments) {
  const int side = arguments.get(1, "by", "key").string() == "value" ? 1 : 0;
  return sort_keyed(runtime, with_keys(runtime, pairs(runtime, subject, {}), arguments.get(0, "case_sensitive"), side),
                    arguments.get(2, "reverse"));
}

Value unique(Runtime& runtime, const Value& subject, const Arguments& arguments) {
  const Value case_sensitive = arguments.get(0, "case_sensitive", runtime.is_javascript());
  Object seen;
  List items;
  for (const auto& [key, item] : with_keys(runtime, subject, case_sensitive, arguments.get(1, "attribute"))) {
    const Value spelling = representation(runtime, key.is_real() ? retag_numbers(key) : key);
    if (seen.find_key(spelling) == nullptr) items.push_back(item);
    seen.set(spelling, true);
  }
  return items;
}

template <bool is_greatest>
Value extreme(Runtime& runtime, const Value& subject, const Arguments& arguments) {
  const auto all = with_keys(runtime, subject, arguments.get(0, "case_sensitive"), arguments.get(1, "attribute"));
  const auto best = std::ranges::min_element(all, [&](const Keyed& a, const Keyed& b) {
    return is_greatest ? is_less(runtime, b.key, a.key) : is_less(runtime, a.key, b.key);
  });
  return best != all.end() ? best->item : Value();
}

Value total(Runtime& runtime, const Value& subject, const Arguments& arguments) {
  Value sum = arguments.get(1, "start", 0);
  for (const Value& item : take_items(runtime, subject))
    sum = apply_operator(runtime, Operator::add, sum, follow(runtime, item, arguments.get(0, "attribute")));
  return sum;
}

Value joined(Runtime& runtime, const Value& subject, const Arguments& arguments) {
  const std::string separator = to_text(runtime, arguments.get(0, "d", arguments.named["separator"]));
  const List items = take_items(runtime, subject);
  std::string text;
  for (size_t i = 0; i < items.size(); ++i) {
    if (i > 0) text += separator;
    text += to_joined_text(runtime, follow(runtime, items[i], arguments.get(1, "attribute")));
    runtime.check_bytes(static_cast<double>(text.size()));
  }
  return text;
}

template <int index>
Value item_at(Runtime& runtime, const Value& subject, const Arguments& /*arguments*/) {
  return item_of(runtime, items_of(runtime, subject), index);
}

Value reversed(Runtime& runtime, const Value& subject, const Arguments& /*arguments*/) {
  return slice_of(runtime, subject.is_string() ? subject : take_items(runtime, subject), {}, {}, -1);
}

Arguments arguments_after(const Arguments& arguments, size_t count) {
  const List& all = arguments.positional;
  return {List(all.begin() + static_cast<ptrdiff_t>(std::min(count, all.size())), all.end()), arguments.named};
}

Value mapped(Runtime& runtime, const Value& subject, const Arguments& arguments) {
  List items = is_true(subject) ? take_items(runtime, subject) : List();
  const Arguments rest = arguments_after(arguments, 1);
  // Each `map` named among the arguments would recurse once more.
  require(rest.positional.size() < 16, "map has too many arguments");
  for (Value& item : items) {
    if (!arguments.positional.empty()) {
      item = apply_filter(runtime, arguments.positional[0].string(), item, rest);
      continue;
    }
    item = follow(runtime, item, arguments.named["attribute"]);
    if (item.is_undefined() && !arguments.named["default"].is_nothing()) item = arguments.named["default"];
  }
  return items;
}

template <bool is_kept, bool by_attribute>
Value selected(Runtime& runtime, const Value& subject, const Arguments& arguments) {
  const Value test = arguments.get(by_attribute ? 1 : 0);
  const Arguments rest = arguments_after(arguments, by_attribute ? 2 : 1);
  List items;
  for (const Value& item : is_true(subject) ? take_items(runtime, subject) : List()) {
    const Value tested = by_attribute ? follow(runtime, item, arguments.get(0)) : item;
    const bool passes = test.is_undefined() ? is_true(tested) : passes_test(runtime, test.string(), tested, rest);
    if (passes == is_kept) items.push_back(item);
  }
  return items;
}

Value batched(Runtime& runtime, const Value& subject, const Arguments& arguments) {
  const int64_t size = arguments.get(0, "linecount").integer();
  const Value filler = arguments.get(1, "fill_with");
  require(size > 0, "a batch needs at least 1 item, got {}", size);
  runtime.check_items(static_cast<double>(size));
  const List items = take_items(runtime, subject);
  List batches;
  for (int64_t first = 0; first < std::ssize(items); first += size) {
    List batch(items.begin() + first, items.begin() + std::min<int64_t>(first + size, std::ssize(items)));
    if (!filler.is_nothing()) batch.resize(size, filler);
    batches.push_back(runtime.admit(std::move(batch)));
  }
  return batches;
}

constexpr NamedBuiltin filters_of_lists[] = {
    {"list",
     [](Runtime& runtime, const Value& subject, const Arguments&) -> Value { return take_items(runtime, subject); }},
    {"first", item_at<0>},
    {"last", item_at<-1>},
    {"join", joined},
    {"map", mapped},
    {"select", selected<true, false>},
    {"reject", selected<false, false>},
    {"selectattr", selected<true, true>},
    {"rejectattr", selected<false, true>},
    {"items", pairs},
    {"dictsort", sorted_pairs},
    {"sort", sorted},
    {"reverse", reversed},
    {"unique", unique},
    {"min", extreme<false>},
    {"max", extreme<true>},
    {"sum", total},
    {"batch", batched},
};

}  // namespace

std::span<const NamedBuiltin> list_filters() { return filters_of_lists; }

}  // namespace treadle::jinja
