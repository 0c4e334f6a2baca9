#include "jinja/template.h"
#include "target.h"

void treadle::fuzz::try_input(std::string_view input) {
  using namespace jinja;
  const Object variables{{"xs", List{3, 1.5, "é", nullptr}}, {"d", Object{{"a", List{1, 2}}, {"b", "text"}}}};
  for (const Dialect dialect : {Dialect::python, Dialect::javascript})
    may_refuse(
        [&] { Template(input, "fuzz", {.dialect = dialect}).render(variables, {.steps = 20'000, .bytes = 1 << 16}); });
}
