"""False equalities in any subject, and whether exact arithmetic mends the answer."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import brittlemap as bm
from brittlemap.core.cases import CALCULATION, Case
from brittlemap.diagnosis.checked import check
from brittlemap.diagnosis.labelled import read_rows


def found(text, question="Solve it."):
    return [slip.evidence for slip in check(Case(question, text.split("\n"))).slips]


FALSE = {
    "8190 = 1197 * 6 + 978": "1197 * 6 + 978 = 8190 (is 8160)",
    r"So $\frac{3}{4} + \frac{1}{6} = \frac{4}{10}$.": "3 / 4 + 1 / 6 = 4 / 10 (is 0.9167)",
    r"$\frac{84}{126} = \frac{3}{4}$": "84 / 126 = 3 / 4 (is 0.6667)",
    r"\( \sqrt{72} = 8\sqrt{2} \)": "sqrt(72) = 8sqrt(2) (is 8.4853)",
    r"$\sqrt[3]{27} + 2^{-1} = 1$": "root(27, 3) + 2^(-1) = 1 (is 3.5)",
    "2^100 = 1267650600228229401496703205377": "2^100 = 1267650600228229401496703205377 (is 1267650600228229401496703205376)",  # noqa: E501
    "7.761 * 3.784 = 29.367524": "7.761 * 3.784 = 29.367524 (is 29.367624)",
    r"$\sqrt{10} \approx 3.262$": "sqrt(10) = 3.262 (is 3.1623)",
    r"$\binom{10}{3} = 720$": "binom(10, 3) = 720 (is 120)",
    "There are 6! = 620 orders.": "6! = 620 (is 720)",
    "The GCD of 84 and 36 is 6.": "gcd(84, 36) = 6 (is 12)",
    r"$2^{10} \equiv 3 \pmod{7}$": "2^10 = 3 mod 7 (is 2)",
    "-12^2 = 124": "-12^2 = 124 (is 144)",
    "100 mod 7 = 3": "100 mod 7 = 3 (is 2)",
    "950 ÷ 4 = 237 remainder 3": "4 * 237 + 3 = 950 (is 951)",
    "0xb24a - 0x7a21 = 0x4529": "0xb24a - 0x7a21 = 0x4529 (is 0x3829)",
    "So 22 in binary is 10101.": "22 = 0b10101 (is 0b10110)",
    r"$\log_2 32 + \sin 30^\circ = 4.5$": "log(32, 2) + sin(30°) = 4.5 (is 5.5)",
    "As complex numbers, (2 + 3i)(1 - i) = 5 - i": "(2 + 3i) * (1 - i) = 5 - i (is 5 + 1i)",
    "(x + 3)^2 = x^2 + 9": "(x + 3)^2 = x^2 + 9 (at x = 1, the sides are 16 and 10)",
    "7*x**2 * 8*x = 54*x**3": "7x^2 * 8 * x = 54x^3 (at x = 1, the sides are 56 and 54)",
    r"\begin{align*} f &= (a - b)(a + b) \\ &= a^2 + b^2 \end{align*}": "(a - b) * (a + b) = a^2 + b^2 (at a = 1, b = 2, the sides are -3 and 5)",  # noqa: E501
    "Area = 12 * 13\n= 146": "12 * 13 = 146 (is 156)",
    "3x + 8 = 47\n3x = 55": "3x = 55 does not follow from 3x + 8 = 47",
    "2x^2 - x - 3 = 0 ⇒ (2x + 3)(x - 1) = 0": "(2x + 3) * (x - 1) = 0 does not follow from 2x^2 - x - 3 = 0",  # noqa: E501
}


@pytest.mark.parametrize("text", FALSE)
def test_a_false_equality_is_found(text):
    assert found(text) == [FALSE[text]]


@pytest.mark.parametrize(
    "text",
    [
        "If a = 2, then b = 7.\nIf a = 3, then b = 4.",
        "We solve x^2 + 1 = 2x + 4.",
        "9^2 + x^2 = (x + 1)^2\n81 + x^2 = x^2 + 2x + 1\nx = 40",
        "x + y = 5\nx - y = 1",
        "(x - 1)(x - 4) = 0\nx - 1 = 0\nx - 4 = 0",
        "x = (3 + √21) / 2\nx = (3 - √21) / 2",
        "Given ab = 8.\nS = a^2 - 2ab + b^2 + 2ab = (a - b)^2 + 16",
        "For n = 3 we need 2^3 = 9, which is impossible.",
        "Is 7 * 8 = 54?\nNo.",
        "7 * 8 = 54 apples.\nWait, that should be 56.",
        "3 * 4 + 5 = 13 + 5 = 17",
        r"$\begin{pmatrix} 1 \\ -6 \end{pmatrix} = \begin{pmatrix} 8 \\ 2 \end{pmatrix}$",
        r"$100^\circ / 3 = 33.\overline{3}^\circ$",
        r"$25\pi \approx 78.5$ and $\sqrt{2} \cdot 10 = 14.14$ and $2/3 = 0.667$",
        r"$\sqrt{(x - 3)^2} = x - 3$ and $\sin^2 x + \cos^2 x = 1$",
        r"$x = \frac{2 \pm 4}{-2} = -1 \pm 2$",
        "In base 6, 44 + 55 = 143.",
        "Work modulo 7.\nThen 5 * 3 = 1.",
        "From 2560-03-11 to 2560-03-22 is 11 days.",
        "She buys 15 / 4 = 3 pens.",
        "The cost of 5 = 3 * 5 = 15",
        "5 * 3 = 15!",
        "Solve for i: 44i + 52 = 712",
        "(1, 2 + 3) = (1, 5)",
        "1 + 2 + ... + 10 = 55",
    ],
)
def test_what_is_no_false_statement_is_left_alone(text):
    assert found(text) == []


@pytest.mark.parametrize(
    ("steps", "answer", "gold", "mended"),
    [
        (["74 - 7 = 61 remain.", "61 - 4 = 57 are left."], "57", "63", True),
        (["74 - 7 = 61 remain.", "61 + 4 = 65 are left."], "65", "63", False),
        (["70 - 7 = 61 remain.", "The answer is 50."], "50", "63", False),
        (["Cost = 3 * 4 + 5 = 14 + 5 = 19", "19 * 2 = $38"], "$38", "34", True),
        (["-17 * 9 = -163", "5 - 163 = -158"], "-158", "-148", True),
        (["1/2 + 1/3 = 2/5"], r"\frac{2}{5}", r"\frac{5}{6}", True),
        (["15 / 4 = 3 and 21 / 4 = 5.", "3 + 5 = 8"], "8", "9", True),
        (["3 * 40 = 180 minutes", "180 / 60 = 3 hours"], "3 hours", "2", True),
    ],
)
def test_redoing_the_arithmetic_says_whether_the_plan_was_right(steps, answer, gold, mended):
    checked = check(Case("How many?", steps, answer, gold))
    assert checked.slips and checked.mended == mended


def test_table_1_parts_what_was_checked_from_what_was_estimated():
    story = "A potter fires 14 trays of 9 mugs, and 17 crack. How many are left?"
    rows = [
        (r"Expand $(x + 3)^2$.", "So $(x + 3)^2 = x^2 + 9$.", "x^2 + 9", "x^2 + 6x + 9"),
        (story, "She fires 14 * 9 = 126.\nSo 126 + 17 = 143 are left.", "143", "109"),
        ("Who painted it?", "Probably Vermeer.", "Vermeer", "Hals"),
    ]
    log = pd.DataFrame(rows, columns=["question", "response", "answer", "gold"])
    traces = bm.load_traces(log.assign(reference=" ", correct=False))
    diagnoses = bm.diagnose(traces)
    assert diagnoses["basis"].tolist() == ["checked", "estimated", ""]
    table = bm.tables.table1(diagnoses, traces).data.set_index("category")
    assert table.loc[CALCULATION, "checked"] == 1
    assert table[["count", "checked", "estimated"]].sum().tolist() == [3, 1, 1]


def test_competition_solutions(public):
    public(name := "RUCBM/DeepCritic/data/ProcessBench/olympiadbench.json")
    rows = read_rows(name)
    flagged = pd.DataFrame(
        (row["label"] >= 0, bool(check(Case(row["problem"], row["steps"])).slips))
        for row in rows[::5]
    )
    error_free, wrong = flagged.groupby(0)[1].mean()
    assert error_free < 0.04 and wrong > 0.15


PIECES = [*"0129+-*/^=()!|%.,xyi \n±°≈≡√π", "0x1", "_2", "1e99", "9^999", "0.5", " mod ", "log"]
PIECES += ["sin", "gcd(", r"\frac{", "}{", "}", r"\binom{", " = ", " ≫ ", " so "]


@settings(max_examples=300)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), max_size=4))
def test_any_text_is_checked_without_an_error(steps):
    slips = check(Case("Find the complex x.", steps, "2", "1/2")).slips
    assert all(0 <= slip.step < len(steps) and slip.evidence for slip in slips)
