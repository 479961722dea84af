"""Wrong solutions whose first wrong step people have labelled."""

import hashlib
import json
import re
from collections import defaultdict
from dataclasses import dataclass, replace

from brittlemap.core import cases, sources
from brittlemap.core.cases import Case
from brittlemap.diagnosis.local.ranker import NOTHING, REFERENCE
from brittlemap.text.numbers import NUMBER
from brittlemap.text.questions import question_key
from brittlemap.traces.references import gsm8k_solutions

MR_GSM8K = "RUCBM/DeepCritic/data/Mr-GSM8K/processed_test.json"
TEACHERS = "eth-lre/verify-then-generate/dataset/dataset.json"
MR = "MR-GSM8K"
FOLDS = 5
TEACHERS_CATEGORIES = {
    "Misunderstanding of a question": cases.MISINTERPRETATION,
    "Extra quantity or Missing quantity": cases.REASONING,
    "Reached correct solution but proceeded further": cases.REASONING,
    "Unit conversion error": cases.REASONING,
    "Missing / Wrong factual knowledge": cases.INVENTION,
    "Calculation error easily solved by a calculator": cases.CALCULATION,
    "None of the above": cases.UNCATEGORIZED,
}


@dataclass(frozen=True, eq=False)
class Labelled:
    """A wrong solution with one label or more. Only the teachers gave categories."""

    case: Case
    steps: tuple[int, ...]
    categories: tuple[str, ...] = ()

    @property
    def problem(self) -> bytes:
        letters = re.sub("[^a-z0-9]", "", self.case.question.lower())
        return hashlib.sha256(letters.encode()).digest()

    @property
    def fold(self) -> int:
        """A problem is in the same fold in both sets."""
        return self.problem[1] % FOLDS

    @property
    def held_out(self) -> bool:
        """A quarter of the problems, on which no rule, sign or setting was chosen."""
        return self.problem[0] % 4 == 0

    def given(self, given: str) -> Case:
        """The case with its reference, with only its correct answer, or with neither."""
        if given == REFERENCE:
            return self.case
        return replace(self.case, reference="", gold="" if given == NOTHING else self.case.gold)


def labelled_sets() -> dict[str, list[Labelled]]:
    return {MR: mr_gsm8k(), "teachers": teachers()}


def mr_gsm8k() -> list[Labelled]:
    """All of its wrong solutions, including any whose question is not GSM8K's word for word."""
    solutions = gsm8k_solutions()
    return [
        Labelled(
            _case(row["problem"], row["steps"], solutions.get(question_key(row["problem"]), "")),
            (row["label"],),
        )
        for row in read_rows(MR_GSM8K)
        if row["label"] >= 0
    ]


def error_free_solutions() -> list[list[str]]:
    """The steps of the solutions in which MR-GSM8K's annotators found no error."""
    return [row["steps"] for row in read_rows(MR_GSM8K) if row["label"] < 0]


def teachers() -> list[Labelled]:
    by_solution = defaultdict(list)
    for row in read_rows(TEACHERS):
        by_solution[row["problem"], tuple(row["student_incorrect_solution"])].append(row)
    return [
        Labelled(
            _case(question, list(steps), rows[0]["reference_solution"]),
            tuple(row["incorrect_index"] for row in rows),
            tuple(TEACHERS_CATEGORIES[row["error_category"]] for row in rows),
        )
        for (question, steps), rows in by_solution.items()
    ]


def read_rows(name: str) -> list[dict]:
    text = sources.fetch(name).read_text(encoding="utf-8")
    return json.loads(text) if text.startswith("[") else list(map(json.loads, text.splitlines()))


def _case(question: str, steps: list[str], reference: str) -> Case:
    return Case(question, steps, _last_number(steps[-1]), _last_number(reference), reference)


def _last_number(text: str) -> str:
    return "".join([found[0] for found in NUMBER.finditer(text)][-1:])
