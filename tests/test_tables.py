import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brittlemap.core.spreadsheet import csv_text
from brittlemap.report.table import latex, markdown


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(1)", "\t=1", "\r=1", "  =1"])
def test_text_cannot_become_a_formula(text):
    assert list(csv.reader(io.StringIO(csv_text(["a"], [[text]]), newline="")))[1] == [f"'{text}"]


def test_negative_numbers_stay_numbers():
    assert csv_text(["a", "b"], [["-6", -0.5]]) == "a,b\n-6,-0.5\n"


@given(st.lists(st.text('a,"\n\r é', min_size=1).map("x{}".format), min_size=1))
def test_other_text_survives_a_csv(cells):
    assert list(csv.reader(io.StringIO(csv_text(cells, []), newline=""))) == [cells]


def test_latex_and_markdown_escape_text():
    assert latex("\\input{x} 5% & $a_1^#") == (
        r"\textbackslash{}input\{x\} 5\% \& \$a\_1\textasciicircum{}\#"
    )
    assert markdown("<b>a|b\n*c* [d](e)") == r"&lt;b&gt;a\|b \*c\* \[d\](e)"
