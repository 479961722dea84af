"""Stated calculations: the false ones are found, and loose notation is not taken for one."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brittlemap.diagnosis.local.arithmetic import calculations


def false(text):
    return [str(found) for found in calculations(text) if not found.holds]


@pytest.mark.parametrize(
    ("text", "evidence"),
    [
        ("Each child gets 48 / 4 = 14 plums.", "48 / 4 is 12, not 14"),
        ("So 6 crates x $7/crate = $44.", "6 * 7 is 42, not 44"),
        ("90 (stock) - 4 (sold on 2 days) - 6 (lost) = 70 jars", "90 - 4 - 6 is 80, not 70"),
        ("Cost = 3 * 4 + 5 = 12 + 5 = 18", "12 + 5 is 17, not 18"),
        ("Cost = 3 * 4 + 5 = 14 + 5 = 19", "3 * 4 + 5 is 17, not 14 + 5"),
        ("Then 20% of 70 is 16.", "20% * 70 is 14, not 16"),
        ("So 2/3 of 27 = 16.", "2 / 3 * 27 is 18, not 16"),
        ("48 divided by 4 equals 14", "48 / 4 is 12, not 14"),
        ("We subtract $7 from $30 to get $24.", "30 - 7 is 23, not 24"),
        ("That is 1,250 + 2,500 = 3,650 bolts.", "1250 + 2500 is 3750, not 3650"),
        ("(-3)^2 = -9", "(-3)^2 is 9, not -9"),
        ("2 1/2 * 4 = 9", "(2 + 1 / 2) * 4 is 10, not 9"),
        ("**Total:** 7 × 8 = **54**", "7 * 8 is 56, not 54"),
        ("7 √ó 8 = 54", "7 * 8 is 56, not 54"),
        (
            "\\[\n\\text{Speed} = \\frac{90 \\text{ km}}{3 \\text{ h}} = 35\n\\]",
            "90 / 3 is 30, not 35",
        ),
        ("\\( 4 \\times \\$2.50 = \\boxed{\\$12} \\)", "4 * 2.50 is 10, not 12"),
        ("\\begin{align*} T &= 6 \\cdot 7 \\\\ &= 41 \\end{align*}", "6 * 7 is 42, not 41"),
        (
            "123456789 * 987654321 = 121932631112635268",
            "123456789 * 987654321 is 121932631112635269, not 121932631112635268",
        ),
    ],
)
def test_a_false_calculation_is_found(text, evidence):
    assert false(text) == [evidence]


@pytest.mark.parametrize(
    "text",
    [
        "100 / 3 = 33.33",
        "50 / 8 = 7 vans",
        "3.33 * 30 = 100",
        "17 / 5 = 3 remainder 2",
        "9 / 36 = 25%",
        "9 / 36 * 100 = 25%",
        "$80 - 25% = $60",
        "6 / 1/2 = 12",
        "7 / 2 = 3 1/2",
        "2 + 3 = 5 * 4 = 20",
        "3 * 40 minutes = 2 hours",
        "30 * 50 = $15",
        "2 * 3 dozen = 72",
        "6 \\div \\frac{3}{4} = 8",
        "2\\frac{1}{2} \\times 2 = 5",
        "- 4 * 5 = 20",
        "1 / 45091 = 2.22 × 10^-5",
    ],
)
def test_a_loosely_written_calculation_holds(text):
    found = calculations(text)
    assert found
    assert all(one.holds for one in found)


@pytest.mark.parametrize(
    "text",
    [
        "9:45 + 30 minutes = 10:15",
        "5 pm - 9 am = 8 hours",
        "1 hour + 20 minutes = 80 minutes",
        "1 week = 7 days",
        "Half of 10 + 2 = 7",
        "She sold 1/4 of the kites, which is 28 / 4 = 7 kites.",
        "The price + 5 * 2 = 30",
        "3x + 4 = 19",
        "1/3 of y - 1 = 5",
        "\\sqrt{16} + 2 * 3 = 10",
        "5 / 0 = 0",
        "2 * 1.5e-3 = 3e-3",
        "9**9**9 = 1",
    ],
)
def test_what_is_not_a_plain_calculation_is_not_called_false(text):
    assert false(text) == []


@given(
    st.integers(2, 9999),
    st.integers(2, 99),
    st.sampled_from(
        ["{} * {} = {}", "{} bags x ${} = ${}", "\\[ {} \\times {} = \\boxed{{{}}} \\]"]
    ),
    st.integers(0, 3),
)
def test_a_product_holds_just_when_it_is_right(left, right, style, slip):
    (found,) = calculations(style.format(left, right, left * right + slip))
    assert (found.holds, found.value) == (slip == 0, str(left * right))
