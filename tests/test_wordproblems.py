import re
from collections import Counter
from fractions import Fraction
from itertools import count, product

import pytest

from brittlemap.wordproblems import word_problems

# Each answer again, from the numbers in the question's text, in the order that they stand there.
SOLVERS = {
    "total cost": lambda n, p, m, q: n * p + m * q,
    "change": lambda n, price, paid: paid - n * price,
    "remaining": lambda start, sold, given: start - sold - given,
    "equal groups": lambda n, each, more: n * each + more,
    "sharing": lambda a, b, n: (a + b) / n,
    "multiples": lambda more, times=2: more + more / times,
    "fractions": lambda whole, top, bottom: whole * (1 - top / bottom),
    "percentages": lambda price, percent: price * (1 - percent / 100),
    "unit price": lambda paid, n, m: paid / n * m,
    "averages": lambda *days: sum(days) / 3,
    "ages": lambda age, gap, years: (age + years) + (age + gap + years),
    "net rates": lambda adds, removes, goal: goal / (adds - removes),
    "equations": lambda gap, total: next(x for x in count() if x + x + gap >= total),
    "rounding": lambda each, total: next(n for n in count() if n * each >= total),
    "combinations with restrictions": lambda n, m, fussy, avoided: sum(
        i >= fussy or j >= avoided for i, j in product(range(int(n)), range(int(m)))
    ),
}


@pytest.mark.parametrize("seed", range(3))
def test_each_gold_answer_follows_from_its_question_and_ends_its_solution(seed):
    for row in word_problems(seed=seed):
        numbers = map(Fraction, re.findall(r"\d+", row["question"]))
        assert SOLVERS[row["skill"]](*numbers) == int(row["gold"]) > 0, row
        assert re.findall(r"= (\d+)", row["reference"])[-1] == row["gold"], row


def test_the_arithmetic_in_each_solution_is_true():
    for row in word_problems():
        equations = re.findall(r"(\d+(?: [-+*/] \d+)+) = (\d+)", row["reference"])
        assert len(equations) >= 2, row
        assert all(eval(left) == int(right) for left, right in equations), row


def test_every_skill_is_told_through_every_story():
    rows = word_problems()
    groups = Counter(row["group"] for row in rows)
    skills, stories = ({group.split("/")[part] for group in groups} for part in (0, 1))
    assert len(skills) >= 12 and len(stories) >= 5
    assert groups == {f"{skill}/{story}": 5 for skill in skills for story in stories}
    assert len({row["question"] for row in rows}) == len(rows)
    assert rows == word_problems() != word_problems(seed=1)


def test_more_problems_than_a_template_has_is_an_error():
    with pytest.raises(ValueError, match="has only"):
        word_problems(per_template=200)
