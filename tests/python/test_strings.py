import numpy as np
import pytest

import treadle
from tests.support.models import parse

GREETING = parse("""
    greeting (string[n] names) => (string[n] greetings, bool[n] short) <string hello = {"¡hola "}> {
        greetings = StringConcat(hello, names)
        short = RegexFullMatch<pattern = ".{0,3}">(names)
    }
""")
NAMES = ["Zoë", "", "雪の女王"]


@pytest.mark.parametrize(
    "names",
    [NAMES, np.array(NAMES), np.array(NAMES, object), np.char.encode(NAMES), np.array(NAMES, np.dtypes.StringDType())],
    ids=["list", "unicode", "objects", "bytes", "variable"],
)
def test_strings_go_in_as_any_kind_and_come_out_as_objects(names):
    greetings, short = treadle.InferenceSession(GREETING, device="cpu").run(None, {"names": names})
    assert greetings.dtype == object
    assert greetings.tolist() == ["¡hola Zoë", "¡hola ", "¡hola 雪の女王"]
    assert short.tolist() == [True, True, False]


def test_no_strings_give_no_results():
    greetings, short = treadle.InferenceSession(GREETING, device="cpu").run(None, {"names": np.empty(0, object)})
    assert greetings.shape == short.shape == (0,)


@pytest.mark.parametrize(("names", "message"), [([1, 2], "must hold strings, got int"), ([b"\xff"], "Unicode text")])
def test_what_is_not_text_is_refused(names, message):
    with pytest.raises(treadle.InvalidArgument, match=f"input 'names'.*{message}"):
        treadle.Model(GREETING, "cpu").run({"names": names})
