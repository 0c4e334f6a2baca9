"""Renders templates with jinja2, set up as `transformers` sets it up, and writes the results to cases.json.

python tests/jinja/make_cases.py                                # the cases below
python tests/jinja/make_cases.py OUT.json CHAT_TEMPLATE.jinja...  # for TREADLE_JINJA_CASES
"""

import json
import sys
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

from jinja2.sandbox import ImmutableSandboxedEnvironment

WEATHER = {
    "name": "weather",
    "description": 'Today\'s "weather", in °C',
    "parameters": {
        "type": "object",
        "properties": {
            "city": {"type": "string", "description": "Where"},
            "days": {"type": "integer", "description": "How many"},
        },
        "required": ["city"],
    },
}
CALL = {
    "id": "call12345",
    "type": "function",
    "function": {"name": "weather", "arguments": {"city": "Zürich", "days": 2}},
}
MESSAGES = [
    {"role": "system", "content": " Be brief.\u3000\n"},
    {"role": "user", "content": "Héllo <b>{{ you }}</b> 😀"},
    {"role": "assistant", "content": "<think>\nhm\n</think>\n\nYes?", "tool_calls": [CALL]},
    {"role": "tool", "content": "21.5", "tool_call_id": "call12345"},
    {"role": "user", "content": "Thanks"},
]
VARIABLES = {
    "messages": MESSAGES,
    "tools": [{"type": "function", "function": WEATHER}],
    "bos_token": "<s>",
    "eos_token": "</s>",
    "add_generation_prompt": True,
    "xs": [3, 1, 2],
    "words": ["pear", "Fig", "apple", "fig"],
    "d": {"b": 1, "a": [2.5, None], "items": "x"},
}

EXPRESSIONS = r"""
1 + 2 * 3 - 4 ;; 7 / 2 ;; 8 / 2 ;; -7 // 2 ;; -7 % 3 ;; 7 % -3 ;; 7.5 // 2 ;; -7.5 % 2 ;; 2 ** 10 ;; 2 ** -1
2 ** 3 ** 2
-xs[0] ;; +xs[0] ;; - -1 ;; 1 / 0 ;; 1 % 0 ;; true + 1 ;; 1_000 ;; 0x1F ;; 1e3 ;; 1.5e-7 ;; 1e16 ;; 0.1 + 0.2 ;; 0.0001
-0.0
123456789012345.0 ;; 9007199254740993 ;; 1 ~ 2 * 3 ;; 1 + 2 ~ 3 ;; 'a' ~ none ~ true ~ 1.0 ~ nothing ;; 'a' + 1
'ab' * 2 ;; 2 * [1]
xs + [4] ;; 1 < 2 < 3 ;; 3 > 2 > 2 ;; 1 == 1.0 ;; 1 == '1' ;; xs == [3, 1, 2] ;; (1, 2) == [1, 2] ;; [1, 2] < [1, 3]
'a' <= 'b' ;; 1 < 'a'
{'a': 1, 'b': 2} == {'b': 2, 'a': 1} ;; none == nothing ;; not [] ;; not 1 == 2 ;; 0 or '' or 'z' ;; 1 and [] and 2
2 in xs ;; 5 not in xs
'ea' in 'pear' ;; 'a' in d ;; 1 in nothing ;; 1 in 5 ;; 'y' if xs else 'n' ;; 'y' if false
1 if false else 2 if false else 3
'a' 'b' "c" ;; 'it\'s\n\t\\ \u00e9 \x41 \d' ;; ["it's", 'say "hi"', 'a\nb', none, true, 1.0] ;; (1,) ;; () ;; 1, 2 ;; d
{1: 'a'}[1] ;; {'k': {'j': 1}}
nothing ;; nothing.x ;; nothing + 1 ;; nothing() ;; d.nope ;; d.nope.x ;; none.x ;; d['items'] ;; d.a.0 ;; xs[-1]
xs[9] ;; 'héé'[1] ;; d.items is callable
xs[1:] ;; xs[:-1] ;; xs[::-1] ;; xs[-9:9:2] ;; xs[2:0:-1] ;; xs[5:] ;; xs[::0] ;; 'héllo'[1:3] ;; 'héllo'[::-2]
(1, 2, 3)[1:]
range(3) | list ;; range(1, 8, 3) | list ;; range(3, 0, -1) | list ;; range(-1) | list ;; dict(a=1, b=2)
raise_exception('no')
nothing | default('x') ;; none | default('x') ;; '' | d('x', true) ;; nothing | length ;; 'héé' | length ;; d | count
5 | length
'12' | int ;; ' 1.9 ' | int ;; '1x' | int(7) ;; -1.9 | int ;; 'ff' | int(base=16) ;; none | int ;; '2.5' | float
'x' | float ;; 2 | float ;; -3 | abs ;; -0.5 | abs
2.5 | round ;; 2.675 | round(2) ;; 2.1 | round(0, 'ceil') ;; 2.99 | round(1, 'floor') ;; 7 | round ;; 1250 | round(-2)
xs | string ;; 1 | safe
tools | tojson ;; d | tojson(indent=2) ;; messages[1] | tojson(ensure_ascii=true)
d | tojson(sort_keys=true, separators=(',', ':'))
[[], {}, 1.0, '\x01\n'] | tojson(indent=1) ;; nothing | tojson ;; {1: 2} | tojson
messages[0].content | trim ;; 'xxaxx' | trim('x') ;; none | trim ;; 'aB' | upper ;; 'aB' | lower ;; 'aB c' | capitalize
"it's a-b (c" | title
'aXbXc' | replace('X', '-') ;; 'aXbXc' | replace('X', '-', 1) ;; 'ab' | replace('', '-') ;; '<a & "b">' | e
'a\n\nb\n' | indent ;; 'a\n\nb' | indent(2, true) ;; 'a\n\nb' | indent('>', blank=true)
'%s=%05.1f|%-3d|%3s|%x%%' | format('a', 2.25, 7, 'b', 255) ;; '%d and %r' % (1.9, 'a') ;; '%s' % xs ;; '%s %s' % 1
'{} {}'.format(1, 'a') ;; '{1}{0}{{{k}}}'.format('a', 'b', k=2) ;; '{:.2f} {:>4} {:03d}'.format(1, 'a', 5)
'{x}'.format(1)
xs | first ;; xs | last ;; [] | first ;; 'abc' | list ;; d | list ;; xs | join ;; xs | join(', ')
messages | join('/', attribute='role')
xs | sort ;; xs | sort(reverse=true) ;; words | sort ;; words | sort(case_sensitive=true)
messages | sort(attribute='role') | map(attribute='role') | list
xs | reverse | list ;; 'abc' | reverse ;; words | unique | list ;; [1, 1.0, 2] | unique | list ;; xs | min
words | max ;; xs | sum ;; [d, d] | sum(attribute='b', start=1)
words | map('upper') | list ;; words | map('replace', 'a', 'o') | join ;; tools | map(attribute='function.name') | list
messages | map(attribute='tool_call_id', default='-') | join
xs | select('odd') | list ;; xs | reject('gt', 1) | list ;; [0, 1, ''] | select | list ;; none | select | list
messages | selectattr('role', 'equalto', 'user') | list | length
messages | rejectattr('tool_calls') | list | length ;; messages | selectattr('role', 'in', ['tool']) | first
messages | selectattr('tool_calls', 'defined') | list | length
d | items | list ;; nothing | items | list ;; d | dictsort ;; {'x': 2, 'y': 1} | dictsort(by='value')
xs | batch(2) | list ;; xs | batch(2, 0) | list ;; 1 | nope
[1 is number, true is number, 1.0 is integer, 1.0 is float]
['a' is string, d is mapping, xs is mapping, none is none, 1 is not none]
[d is iterable, 'a' is sequence, 1 is iterable, nothing is iterable]
[true is true, 1 is true, false is boolean, range is callable]
[3 is odd, 3 is even, 9 is divisibleby 3, 9 is divisibleby(2)]
['a1' is lower, '1' is upper, 2 is in xs, 1 is ne 1, none is sameas none]
[nothing is defined, d.nope is undefined, not xs is defined, xs | length is odd] ;; 1 is nope
' a b '.strip() ;; 'xxa'.lstrip('x') ;; 'aéé'.rstrip('é') ;; "it's 3d".title() ;; 'aB'.capitalize()
'ab'.startswith('a') ;; 'ab'.endswith(('x', 'b'))
' a  b c '.split() ;; ' a b c '.split(none, 1) ;; 'a,,b'.split(',') ;; 'a,b,c'.split(',', 1)
'a::b::c'.rsplit('::', 1) ;; 'a'.split('') ;; 'a\r\nb\n'.splitlines()
'éab'.find('b') ;; 'a'.find('z') ;; 'aaa'.count('aa') ;; '12'.isdigit() ;; '-'.join(words) ;; xs.index(1) ;; xs.index(9)
xs.count(1) ;; xs.append(1)
d.get('b') ;; d.get('z') ;; d.get('z', 5) ;; d.keys() | list ;; d.values() | list ;; d.items() | list
dict(d, **{'b': 2}) ;; range(*[1, 3]) | list ;; dict(**xs)
1 + ;; (1 ;; 1 2 ;; f(a=1, 2) ;; 'a ;; a $ b
"""

TEMPLATES = [
    "a\n  {% if true %}\n  b\n  {% endif %}\n  {{ 1 }}\n  {# c #}\nd\n",
    "a \n {%- if true -%} \n b \n {{- 1 -}} \n {#- c -#} d {% endif %}\n\n",
    "  {%+ if true +%}\n b {% endif %}  {% if true %}c{% endif %}",
    "a\r\n{% if true %}\r\nb\r{% endif %}\r\n",
    "{ a } {{ '}}' }} {{ {'a': {'b': 1}} }} {% raw %}{{ x }} {% if %}{% endraw %} {%- raw -%} y {%- endraw %}\nz",
    "{% for x in xs %}{% if x == 1 %}one{% elif x == 2 %}two{% else %}many{% endif %} {% endfor %}",
    "{% for x in xs %}{{ [loop.index, loop.index0, loop.revindex, loop.revindex0, loop.first, loop.last] }}"
    "{% endfor %}",
    "{% for x in xs %}{{ loop.length }}{{ loop.previtem }}<{{ loop.nextitem }}{{ loop.cycle('a', 'b') }} {% endfor %}",
    "{% for x in xs if x > 1 %}{{ x }}/{{ loop.length }} {% endfor %}{% for x in nothing %}a{% else %}none{% endfor %}",
    "{% for k, v in d.items() %}{{ k }}={{ v }};{% endfor %}{% for k in d %}{{ k }}{% endfor %}",
    "{% for (a, b), c in [[[1, 2], 3]] %}{{ a }}{{ b }}{{ c }}{% endfor %}",
    "{% for a, b in [[1]] %}{% endfor %}",
    "{% for x in none %}{% endfor %}",
    "{% for x in range(9) %}{% if x is odd %}{% continue %}{% elif x > 4 %}{% break %}{% endif %}{{ x }}{% endfor %}",
    "{% for x in 'ab' %}{% for y in xs %}{{ loop.index }}{% break %}{% endfor %}{{ loop.index }}{% endfor %}",
    "{% set n = 0 %}{% for x in xs %}{% set n = n + x %}{{ n }}{% endfor %}{{ n }}",
    "{% set ns = namespace(n=0) %}{% for x in xs %}{% set ns.n = ns.n + x %}{% endfor %}{{ ns.n }}{{ ns.other }}",
    "{% set d.b = 2 %}",
    "{% if true %}{% set a, b = 1, 2 %}{% endif %}{{ a }}{{ b }}",
    "{% set t %} a{{ 1 }} {% endset %}[{{ t }}]{% set u | trim | upper %} b {% endset %}[{{ u }}]",
    "{% filter upper | replace('A', '-') %}a{{ 'b' }}{% endfilter %}{% with a = 1, b = 2 %}{{ a + b }}"
    "{% endwith %}{{ a }}",
    "{% macro m(a, b=a * 2, c=none) %}{{ a }},{{ b }},{{ c }};{% endmacro %}{{ m(1) }}{{ m(1, c=3) | upper }}",
    "{% macro m(a) %}{% endmacro %}{{ m(1, 2) }}",
    "{% macro m(a) %}{% endmacro %}{{ m(b=2) }}",
    "{% macro m(a) %}{{ varargs }}{{ kwargs }}{% endmacro %}{{ m(1, 2, k=3) }}",
    "{% macro f(n) %}{{ n }}{{ f(n - 1) if n else '' }}{% endmacro %}{{ f(30) }}",
    "{% set g = 1 %}{% macro m() %}{{ g }}{{ x }}{% set g = 5 %}{% endmacro %}{% for x in xs %}{{ m() }}"
    "{% endfor %}{{ g }}",
    "{% macro m(t) %}<{{ t }}>{{ caller(2) }}{% endmacro %}{% for x in xs %}{% call(n) m('p') %}{{ n * x }}"
    "{% endcall %}{% endfor %}",
    "{% if true %}",
    "{% endfor %}",
    "{% break %}",
    "{# a",
    """{{- bos_token }}
{%- set ns = namespace(last=-1) %}
{%- for message in messages[::-1] %}
    {%- if ns.last < 0 and message.role == 'user' %}{% set ns.last = messages | length - loop.index %}{% endif %}
{%- endfor %}
{% for message in messages %}
    {% set content = message['content'].split('</think>')[-1].lstrip('\\n')
        if loop.index0 < ns.last else message.content %}
[{{ message.role | upper }}] {{ content | trim }}
    {% for call in message.tool_calls %}
{{ call.function.name }}({{ call.function.arguments | tojson }})
    {% endfor %}
{% endfor %}
{% if add_generation_prompt %}[ASSISTANT]{% else %}{{ eos_token }}{% endif %}
""",
]


def raise_exception(message: str) -> NoReturn:
    raise ValueError(message)


def tojson(
    value: Any, ensure_ascii: bool = False, indent: Any = None, separators: Any = None, sort_keys: bool = False
) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys)


def case_of(source: str, variables: dict[str, Any] | None = None) -> list[Any]:
    """The source, what it renders or null for an error, and any variables of its own."""
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    environment.filters["tojson"] = tojson
    environment.globals["raise_exception"] = raise_exception
    environment.globals["strftime_now"] = datetime.now().strftime
    try:
        result: str | None = environment.from_string(source).render(VARIABLES | (variables or {}))
    except Exception:
        result = None
    return [source, result, variables] if variables else [source, result]


def main() -> None:
    if len(sys.argv) > 1:
        path = Path(sys.argv[1])
        plain = [{"role": role, "content": f" {role} é\n"} for role in ("system", "user", "assistant", "user")]
        chats = [
            {},
            {"messages": plain, "tools": None},
            {"messages": plain[1:3], "tools": None, "add_generation_prompt": False},
        ]
        cases = [case_of(Path(name).read_text(), chat) for name in sys.argv[2:] for chat in chats]
    else:
        path = Path(__file__).with_name("cases.json")
        expressions = [one for line in EXPRESSIONS.strip().splitlines() for one in line.split(" ;; ")]
        cases = [case_of(source) for source in ["{{ " + one + " }}" for one in expressions] + TEMPLATES]
    rows = ",\n".join(json.dumps(case) for case in cases)
    path.write_text(f'{{"variables": {json.dumps(VARIABLES)},\n"cases": [\n{rows}\n]}}\n')


if __name__ == "__main__":
    main()
