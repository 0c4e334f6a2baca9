#include <algorithm>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "jinja/json.h"
#include "jinja/strings.h"

namespace treadle::jinja {
namespace {

constexpr size_t max_json_depth = 64;

/// Receives the events of nlohmann's parser, which does not recurse.
class JsonBuilder {
 public:
  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(int64_t value) { return add(value); }
  bool number_unsigned(uint64_t value) { return value <= INT64_MAX ? add(value) : add(static_cast<double>(value)); }
  bool number_float(double value, const std::string& /*spelling*/) { return add(value); }
  bool string(std::string& value) { return add(std::move(value)); }
  static bool binary(nlohmann::json::binary_t& /*value*/) { return false; }

  bool start_array(size_t /*size*/) { return open(); }
  bool end_array() { return add(close().items); }
  bool start_object(size_t /*size*/) { return open(); }
  bool end_object() { return add(close().members); }
  bool key(std::string& name) {
    open_.back().key = std::move(name);
    return true;
  }

  static bool parse_error(size_t /*position*/, const std::string& /*token*/, const nlohmann::json::exception& error) {
    std::string_view message = error.what();
    for (const std::string_view preamble : {"] ", "parse error at "}) {
      if (const size_t at = message.find(preamble); at < 40) message.remove_prefix(at + preamble.size());
    }
    fail<FileError>("{}", excerpt(message, 240));
  }

  Value result;

 private:
  struct Container {
    List items;
    Object members;
    Value key;  ///< Undefined in a list.
  };

  bool open() {
    if (open_.size() == max_json_depth) {
      const Container& top = open_.front();
      fail<FileError>("{}: lists and objects nest more than {} deep",
                      top.key.is_string() ? excerpt(top.key.string()) : formatted("[{}]", top.items.size()),
                      max_json_depth);
    }
    open_.emplace_back();
    return true;
  }

  Container close() {
    Container last = std::move(open_.back());
    open_.pop_back();
    return last;
  }

  bool add(Value value) {
    if (open_.empty()) {
      result = std::move(value);
    } else if (open_.back().key.is_undefined()) {
      open_.back().items.push_back(std::move(value));
    } else {
      open_.back().members.set(open_.back().key, std::move(value));
    }
    return true;
  }

  std::vector<Container> open_;
};

}  // namespace

Value parse_json(std::string_view text) {
  JsonBuilder builder;
  nlohmann::json::sax_parse(text.begin(), text.end(), &builder);
  return std::move(builder.result);
}

}  // namespace treadle::jinja
