"""The C++ tests hold unsupported.tsv to what really passes; these hold the results and their page to that list."""

import pytest

import operator_table

RESULTS = operator_table.read_results()


def test_the_page_shows_the_recorded_results():
    assert operator_table.PAGE.read_text() == operator_table.render(RESULTS), "run scripts/operator_table.py"


@pytest.mark.parametrize("backend", RESULTS)
def test_the_recorded_results_are_current(backend):
    cases, results = operator_table.find_cases(), RESULTS[backend]
    advice = f"run scripts/operator_table.py {backend}"
    assert results.cases == len(cases), advice
    assert {case for case in cases if operator_table.listed_reason(case)} <= set(results.failures), advice
    assert not [case for case, message in results.failures.items() if not operator_table.known_reason(case, message)]
