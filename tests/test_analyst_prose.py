"""Wordy layouts of a calculation are read as the calculation itself."""

import pytest

from brittlemap.diagnosis.checked import slips_in
from brittlemap.diagnosis.local.equalities import read_lines, stated_chains
from brittlemap.diagnosis.local.givens import Question
from brittlemap.diagnosis.local.prose import read_solution

QUESTION = Question("A potter fires 14 trays of 9 mugs in 3 days. She sells each for $6.")


def read(*steps):
    lines = read_lines(steps)
    statements, _ = read_solution(QUESTION, lines, slips_in(lines, stated_chains(lines), ""))
    values = [result.value for statement in statements for result in statement.results]
    return values, [(s.step, str(s.false.calculation)) for s in statements if s.false]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("She fires 126 (14 * 9) in all.", [126]),
        ("A tray earns $54 (9 mugs x $6).", [54]),
        ("A mug costs $6 (6 dollars).", []),
        ("She earns $54 (9 * $6) + $6 = $60.", [54, 60]),
        ("She fires 14 (9 + 3) = 168.", [168]),
        ("She fires 3 + 6 (3 + 3) = 39.", [39]),
        ("She fires 14(9 + 3).", [168]),
    ],
)
def test_a_bracket_that_explains_a_number_does_not_multiply_it(text, values):
    assert read(text) == (values, [])


@pytest.mark.parametrize(
    "lines",
    [
        ("Mugs = 14 * 9", "Mugs = 124"),
        ("Mugs = 14 trays * 9 mugs", "Mugs = 124 mugs"),
        ("Mugs in 3 days = 14 * 9.", "Mugs in 3 days = 124."),
        ("\\[ \\text{Mugs} = 14 \\times 9 \\]", "\\[ \\text{Mugs} = 124 \\]"),
    ],
)
def test_a_calculation_over_two_lines_has_one_result(lines):
    assert read("\n".join(lines)) == ([124], [(0, "14 * 9 is 126, not 124")])
    assert read(*lines)[1] == [(1, "14 * 9 is 126, not 124")]
