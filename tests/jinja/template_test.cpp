#include "jinja/template.h"

#include "base/file.h"
#include "base/system.h"
#include "jinja/json.h"
#include "support/errors.h"

namespace treadle::jinja {
namespace {

void expect_as_recorded(const std::string& path) {
  const Value file = parse_json(map_file(path).view);
  const List& cases = file.object()["cases"].list();
  ASSERT_FALSE(cases.empty());
  for (const Value& row : cases) {
    const List& fields = row.list();
    SCOPED_TRACE(fields[0].string().substr(0, 200));
    Object variables = file.object()["variables"].object();
    if (fields.size() > 2) {
      for (const auto& [name, value] : fields[2].object()) variables.set(name, value);
    }
    try {
      const std::string text = Template(fields[0].string(), "case").render(variables);
      EXPECT_EQ(text, fields[1].is_none() ? "an error" : fields[1].string());
    } catch (const InvalidArgument& error) {
      EXPECT_TRUE(fields[1].is_none()) << error.what();
    }
  }
}

std::string in_python(const std::string& source) { return Template(source, "t").render({}); }

std::string in_javascript(const std::string& source) {
  return Template(source, "t", {.dialect = Dialect::javascript}).render({{"xs", List{1, 2}}});
}

std::string repeated(const std::string& text, int count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

TEST(Jinja, AgreesWithJinja2) { expect_as_recorded("tests/jinja/cases.json"); }

TEST(Jinja, AgreesWithJinja2OnChatTemplates) {
  const auto path = environment("TREADLE_JINJA_CASES");
  if (!path) GTEST_SKIP() << "TREADLE_JINJA_CASES names no file from tests/jinja/make_cases.py";
  expect_as_recorded(*path);
}

TEST(Jinja, JavaScriptHasItsOwnValues) {
  const std::pair<const char*, const char*> cases[] = {
      {"{{ 8 / 2 }} {{ 7 / 2 }} {{ 8 / 2 ~ '' }} {{ 1 / 0 }} {{ 0.000001 / 10 }}", "4.0 3.5 4 Infinity 1e-7"},
      {"{{ -7 % 3 }} {{ -1.5 | int }} {{ 4611686018427387904 * 4 > 0 }}", "-1 -2 true"},
      {"{{ true }} {{ 'a' ~ false }} {{ none }}{{ nothing }}{{ nothing.x }} {{ 1 + 2 ~ 3 }} {{ 'a' + 1 }}",
       "true afalse  33 a1"},
      {"{{ 1 == true }} {{ nothing == none }} {{ '2' == 2 }} {{ [1] == [1] }} {{ xs == xs }}",
       "true true true false true"},
      {"{{ 3 > 2 > 1 }} {{ not [] }} {{ 'y' if [] else 'n' }} {{ 0 or 'z' }} {{ xs.length }}", "false false n z 2"},
      {"{% set n = 0 %}{% for x in xs %}{% set n = n + x %}{{ n }}{% endfor %}{{ n }}", "130"},
      {"{% macro m() %}{{ x }}{% endmacro %}{% for x in xs %}{{ m() }}{% endfor %}", "12"},
      {"{% set o = {'items': 1} %}{% for x in xs %}{% set o.items = o.items + x %}{% endfor %}{{ o.items }}", "4"},
  };
  for (const auto& [source, expected] : cases) EXPECT_EQ(in_javascript(source), expected) << source;
  EXPECT_ERROR(in_javascript("{{ 'a' ~ nothing }}"), InvalidArgument, "'nothing', which is undefined");
  EXPECT_ERROR(in_javascript("{{ none < 1 }}"), InvalidArgument, "expected a number, got none");
}

TEST(Jinja, WholeNumbersLeaveAnExpressionAsIntegers) {
  Runtime runtime;
  EXPECT_EQ(to_json(Expression("[8 / 2, 7 / 2, {'a': 2.0}]", Dialect::javascript).evaluate(runtime, {})),
            R"([4, 3.5, {"a": 2}])");
  const Expression expression("a if b is defined else range(c.d)", Dialect::javascript);
  EXPECT_EQ(expression.needed_variables(), (Names{"a", "c"}));
}

TEST(Jinja, ErrorsGiveTheLine) {
  EXPECT_ERROR(in_python("a\n{# b\n#}\n{{ 1 + }}"), InvalidArgument, "t:4: expected an expression, got '}}'");
  EXPECT_ERROR(in_python("\xEF\xBB\xBF\r\n{{ 'a\n\n"), InvalidArgument, "t:2: a string is not closed");
  EXPECT_ERROR(in_python("{% macro m() %}\n{{ a.b.c }}{% endmacro %}\n\n{{ m() }}"), InvalidArgument, "t:2: ");
  EXPECT_ERROR(in_python("\n\n{{ raise_exception('roles must alternate') }}"), InvalidArgument,
               "t:3: roles must alternate");
}

TEST(Jinja, KnowsWhereEachLineCameFrom) {
  Runtime runtime;
  const Template source("a\n{% for i in [1, 2] %}\n  {{ 'b\\nc' }}\n{% endfor %}\n\nd\ne", "t");
  EXPECT_EQ(source.render(runtime, {}).lines, (std::vector{1, 3, 3, 3, 3, 0, 6, 7}));
}

TEST(Jinja, RefusesWhatRunsAway) {
  const auto with_small_limits = [](const std::string& source) {
    return Template(source, "t").render({}, {.steps = 200'000, .bytes = 1 << 20});
  };
  const std::string grow = "{% set ns = namespace(x='ab') %}{% for i in range(500) %}{% set ns.x = ";
  const std::pair<std::string, const char*> cases[] = {
      {"{% for a in range(999) %}{% for b in range(999) %}{% endfor %}{% endfor %}", "limit of 200000 steps"},
      {"{% macro m(n) %}{{ m(n - 1) ~ m(n - 1) if n }}{% endmacro %}{{ m(40) }}", "limit of 200000 steps"},
      {"{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "calling itself forever"},
      {"{{ range(10 ** 12) }}", "limit of 1"},
      {"{{ 'a' * 10 ** 12 }}", "limit of 1"},
      {"{{ ('a' * 9999).replace('a', 'b' * 9999) }}", "limit of 1"},
      {"{{ range(999) | join('b' * 9999) }}", "limit of 1"},
      {"{{ range(999) | tojson(indent=9999) }}", "limit of 1"},
      {"{% for i in range(999) %}" + repeated("text", 999) + "{% endfor %}", "limit of 1"},
      {grow + "ns.x ~ ns.x %}{% endfor %}", "limit of 1"},
      {grow + "[ns.x, ns.x] %}{% endfor %}", "limit of 1"},
      {grow + "[ns.x] %}{% endfor %}", "nest more than"},
      {grow + "[ns.x].index %}{% endfor %}", "nest more than"},
      {"{{ " + repeated("(", 9999), "'{{' is not closed"},
      {"{{ " + repeated("[", 9999) + " }}", "nest more than"},
      {"{{ " + repeated("not ", 9999) + "1 }}", "nest more than"},
      {"{{ a" + repeated(".b", 9999) + " }}", "nest more than"},
      {"{{ 1" + repeated(" | abs", 9999) + " }}", "nest more than"},
      {repeated("{% if 1 %}", 9999), "nest more than"},
  };
  for (const auto& row : cases)
    EXPECT_ERROR(with_small_limits(row.first), InvalidArgument, row.second) << row.first.substr(0, 90);
  EXPECT_EQ(in_python("{{ 0" + repeated(" + 1", 9999) + " }}"), "9999");
  EXPECT_EQ(in_python("{% set ns = namespace() %}{% set ns.me = ns %}{{ ns.me.me is defined }}"), "True");
}

TEST(Jinja, AMacroCannotOutliveItsTemplate) {
  Runtime runtime;
  const Scope scope{{{"ns", runtime.make_name_space({})}}};
  Template("{% macro m() %}{% endmacro %}{% set ns.m = m %}", "t").render(runtime, scope);
  EXPECT_ERROR(Expression("ns.m()", Dialect::python).evaluate(runtime, scope), InvalidArgument, "after its template");
}

TEST(Json, KeepsOrderAndPlacesErrors) {
  EXPECT_EQ(to_json(parse_json("\xEF\xBB\xBF{\"b\": [1, 2.0],\r\n\"a\": null}")), R"({"b": [1, 2.0], "a": null})");
  EXPECT_ERROR(parse_json("{\n\"a\": 1,\n}"), FileError, "line 3, column 1");
  EXPECT_ERROR(parse_json("{\"deep\": " + repeated("[", 99999)), FileError,
               "deep: lists and objects nest more than 64");
}

}  // namespace
}  // namespace treadle::jinja
