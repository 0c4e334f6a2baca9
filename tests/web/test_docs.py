import re

import pytest

from tests.docs.snippets import Setting, snippets_in

SNIPPETS = snippets_in("js")

SETTINGS = {
    "web-1": Setting("const pixels = new Float32Array(64);", "return probabilities.data.reduce((a, b) => a + b);"),
    "web-2": Setting("const data = new Float32Array(3 * 32 * 32).fill(1);", "return y.data[3 * 31 * 31 - 1];"),
}


@pytest.mark.parametrize("name", SNIPPETS)
def test_snippet(shared_tab, name):
    code = re.sub(r'import (.*) from "treadle"', r"const \1 = treadle", SNIPPETS[name])
    assert shared_tab.run("\n".join([SETTINGS[name].before, code, SETTINGS[name].after])) == pytest.approx(1)
