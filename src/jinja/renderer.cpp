#include "jinja/renderer.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "jinja/access.h"
#include "jinja/operators.h"
#include "jinja/text.h"

namespace treadle::jinja {
namespace {

Value loop_variable(const List& items, size_t index) {
  static const List keys{"index", "index0", "revindex", "revindex0", "first",
                         "last",  "length", "cycle",    "previtem",  "nextitem"};
  const size_t left = items.size() - index;
  const Function cycle = [index](Runtime&, const Arguments& choices) {
    require(!choices.positional.empty(), "loop.cycle needs something to choose from");
    return choices.positional[index % choices.positional.size()];
  };
  const Value values[] = {index + 1,
                          index,
                          left,
                          left - 1,
                          index == 0,
                          left == 1,
                          items.size(),
                          Value::function(cycle),
                          index > 0 ? items[index - 1] : Value(),
                          left > 1 ? items[index + 1] : Value()};
  Object members;
  for (size_t i = 0; i < keys.size(); ++i) members.set(keys[i], values[i]);
  return members;
}

class Renderer {
 public:
  Renderer(Evaluator& evaluator, SpecialNames names)
      : evaluator_(evaluator), runtime_(evaluator.runtime), names_(names) {}

  Rendering render(const Body& body) {
    const Frame top(*this, evaluator_.scope);
    run(body);
    return std::move(result_);
  }

 private:
  using Kind = Statement::Kind;
  enum class Flow : uint8_t { onward, leave_loop, next_round };

  /// The scope that assignments go to, for as long as it lives.
  class Frame {
   public:
    Frame(Renderer& renderer, const Scope* parent)
        : scope{.parent = parent}, renderer_(renderer), outer_(std::exchange(renderer.evaluator_.scope, &scope)) {
      renderer_.frames_.push_back(&scope);
    }
    Frame(const Frame&) = delete;
    Frame& operator=(const Frame&) = delete;
    ~Frame() {
      renderer_.frames_.pop_back();
      renderer_.evaluator_.scope = outer_;
    }

    Scope scope;

   private:
    Renderer& renderer_;
    const Scope* outer_;
  };

  Value evaluate(const Node& node) { return evaluator_.evaluate(node); }

  Flow run(const Body& body) {
    for (const Statement& statement : body) {
      evaluator_.line = statement.line;
      if (const Flow flow = run(statement); flow != Flow::onward) return flow;
    }
    return Flow::onward;
  }

  Flow run(const Statement& statement) {
    const Evaluator::Step step(evaluator_);
    switch (statement.kind) {
      case Kind::text: write(statement.text, statement.line, true); break;
      case Kind::print: write(to_text(runtime_, value_of(statement)), statement.line); break;
      case Kind::assign: assign(statement.expressions[0], value_of(statement)); break;
      case Kind::macro: frames_.back()->variables.set(statement.text, make_macro(statement)); break;
      case Kind::call: call_with_body(statement); break;
      case Kind::branch: return branch(statement);
      case Kind::loop: return loop(statement);
      case Kind::scope: return scope(statement);
      case Kind::leave_loop: return Flow::leave_loop;
      case Kind::next_round: return Flow::next_round;
    }
    return Flow::onward;
  }

  void write(std::string_view text, int line, bool is_literal = false) {
    runtime_.spend(std::ssize(text) / 16);
    runtime_.check_bytes(static_cast<double>(output_->size() + text.size()));
    output_->append(text);
    if (output_ != &result_.text) return;
    for (const char letter : text) {
      if (letter == '\n') {
        result_.lines.push_back(0);
        line += is_literal ? 1 : 0;
      } else if (result_.lines.back() == 0 && letter != ' ' && letter != '\t') {
        result_.lines.back() = line;
      }
    }
  }

  /// An error ends the whole rendering, so it need not restore the output.
  Value capture(const Body& body) {
    std::string text;
    std::string* outer = std::exchange(output_, &text);
    run(body);
    output_ = outer;
    return text;
  }

  Value value_of(const Statement& statement) {
    if (!statement.bodies.empty()) evaluator_.captured = capture(statement.bodies[0]);
    return evaluate(statement.expressions.back());
  }

  void assign(const Node& target, const Value& value) {
    runtime_.spend_on_reading(target.value);
    if (target.kind == Node::Kind::variable) return frames_.back()->variables.set(target.value, value);
    if (target.kind == Node::Kind::attribute) return assign_member(target.operands[0], target.value, value);
    const Value items = items_of(runtime_, value);
    require(items.list().size() == target.operands.size(), "cannot unpack {} values into {} names", items.list().size(),
            target.operands.size());
    runtime_.spend(std::ssize(target.operands));
    for (size_t i = 0; i < target.operands.size(); ++i) assign(target.operands[i], items.list()[i]);
  }

  void assign_member(const Node& owner, const Value& name, const Value& value) {
    const Value current = evaluate(owner);
    if (!current.is_object() || !runtime_.is_javascript()) return current.attributes().set(name, value);
    // Objects never change, so the variable gets a changed copy, in the scope that it belongs to.
    Object changed = current.object();
    changed.set(name, value);
    const auto home = std::find_if(frames_.rbegin(), frames_.rend() - 1,
                                   [&](const Scope* frame) { return frame->variables.contains(owner.value.string()); });
    (*home)->variables.set(owner.value, runtime_.admit(std::move(changed)));
  }

  Flow branch(const Statement& statement) {
    for (size_t i = 0; i < statement.bodies.size(); ++i) {
      if (i == statement.expressions.size() || is_true(evaluate(statement.expressions[i])))
        return run(statement.bodies[i]);
    }
    return Flow::onward;
  }

  Value items_of_loop(const Statement& statement) {
    Value all = items_of(runtime_, evaluate(statement.expressions[1]));
    if (statement.expressions.size() < 3) return all;
    const Frame frame(*this, evaluator_.scope);
    List kept;
    for (const Value& item : all.list()) {
      assign(statement.expressions[0], item);
      if (is_true(evaluate(statement.expressions[2]))) kept.push_back(item);
    }
    return kept;
  }

  Flow loop(const Statement& statement) {
    const Value items = items_of_loop(statement);
    Frame frame(*this, evaluator_.scope);
    if (items.list().empty() && statement.bodies.size() > 1) return run(statement.bodies[1]);
    static const Value loop_name = "loop";
    for (size_t i = 0; i < items.list().size(); ++i) {
      evaluator_.line = statement.line;
      runtime_.spend(names_.loop ? 16 : 1);
      // In JavaScript all rounds share one scope.
      if (!runtime_.is_javascript()) frame.scope.variables.clear();
      if (names_.loop) frame.scope.variables.set(loop_name, loop_variable(items.list(), i));
      assign(statement.expressions[0], items.list()[i]);
      if (run(statement.bodies[0]) == Flow::leave_loop) break;
    }
    return Flow::onward;
  }

  Flow scope(const Statement& statement) {
    List values;
    for (size_t i = 1; i < statement.expressions.size(); i += 2) values.push_back(evaluate(statement.expressions[i]));
    const Frame frame(*this, evaluator_.scope);
    for (size_t i = 0; i < values.size(); ++i) assign(statement.expressions[2 * i], values[i]);
    return run(statement.bodies[0]);
  }

  void call_with_body(const Statement& statement) {
    const Value result = evaluator_.call(statement.expressions[0], {{"caller", make_macro(statement)}});
    write(to_text(runtime_, result), statement.line);
  }

  Value make_macro(const Statement& statement) {
    return Value::function([this, &statement, home = frames_.size() - 1, alive = std::weak_ptr(lifetime_)](
                               Runtime&, const Arguments& arguments) {
      require(!alive.expired(), "a macro was called after its template had ended");
      // JavaScript's macros see their caller's variables. A Python macro that outlives its scope sees what is left.
      const Scope* parent = runtime_.is_javascript() ? evaluator_.scope : frames_[std::min(home, frames_.size() - 1)];
      Frame frame(*this, parent);
      bind_arguments(statement, arguments, frame.scope.variables);
      return capture(statement.bodies[0]);
    });
  }

  void bind_arguments(const Statement& macro, const Arguments& arguments, Object& variables) {
    const size_t count = macro.parameters.size();
    runtime_.spend(4 + 2 * static_cast<int64_t>(count));
    for (size_t i = 0; i < count; ++i) {
      const auto& [name, fallback] = macro.parameters[i];
      const bool is_given = i < arguments.positional.size() || arguments.named.contains(name.string());
      variables.set(name, is_given   ? arguments.get(i, name.string())
                          : fallback ? evaluate(*fallback)
                                     : Value::missing(name.string()));
    }
    Object extra;
    for (const auto& [name, value] : arguments.named) {
      if (variables.contains(name.string())) continue;
      (name.string() == "caller" ? variables : extra).set(name, value);
    }
    const List& positional = arguments.positional;
    if (names_.extra_arguments) {
      variables.set("varargs",
                    Value::tuple({positional.begin() + std::min(count, positional.size()), positional.end()}));
      variables.set("kwargs", std::move(extra));
    } else if (!runtime_.is_javascript()) {
      require(positional.size() <= count, "the macro '{}' takes {} arguments, got {}", macro.text, count,
              positional.size());
      if (!extra.empty()) fail("the macro '{}' has no parameter '{}'", macro.text, extra.begin()->key.string());
    }
  }

  Evaluator& evaluator_;
  Runtime& runtime_;
  SpecialNames names_;
  Rendering result_{.lines = {0}};
  std::string* output_ = &result_.text;
  std::vector<Scope*> frames_;
  /// A namespace of the caller's can carry a macro out of the template.
  std::shared_ptr<bool> lifetime_ = std::make_shared<bool>();
};

}  // namespace

Rendering render_statements(Evaluator& evaluator, const Body& body, SpecialNames names) {
  return Renderer(evaluator, names).render(body);
}

}  // namespace treadle::jinja
