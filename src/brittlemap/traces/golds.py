"""A row's options and gold answers. A gold cell may hold none: a placeholder, tests, or what a
spreadsheet made of one."""

import re
from string import ascii_uppercase
from typing import Any

from brittlemap.grading.kinds.option import Options
from brittlemap.traces.cells import UnusableRow, as_list, is_missing, text

_OF_CODE = re.compile(r"\b(?:nan|null|none|json|sql|python|javascript|print|console|def)\b", re.I)
_TESTS = re.compile(
    r"""\A\[?\s*\{.*?["'](?:inputs?|tests?|test_\w+|fn_name|func_name|instruction_id\w*)["']:
      | ^\s*(?:assert\b|def\ (?:check|test)\w*\() | \A(?i:HumanEval|Mbpp|BigCodeBench)/\d+\Z""",
    re.X | re.M | re.S,
)
_MONTH = r"(?:Jan|Feb|M[aä]r|Mrz|Apr|Ma[iy]|Ju[nl]|Aug|Sep|O[ck]t|Nov|De[cz]|ene|abr|avr|f[eé]v)"
_YEAR = r"20[2-4]\d"  # a spreadsheet adds the present year to 1/3
_DATE = re.compile(
    rf"""\d\d?(?:-|\.\ ){_MONTH}[a-z]?\.? | {_MONTH}[- ]\d\d | \d\d?[月월]\ ?\d\d?[日일]
       | (?:\d\d?[/.]\d\d?[/.]{_YEAR} | {_YEAR}[-/]\d\d?[-/]\d\d?)(?:[ T]0?0:00(?::00)?)?""",
    re.X | re.I,
)
_OF_DATES = re.compile(
    rf"\b(?:dates?|when|(?:what|which) day|today|datum|wann|fecha|{_YEAR})\b|[哪几何][天日月]|日期",
    re.I,
)
_ACCOUNTING = re.compile(r"\(\$?(?:\d+|\d{1,3}(?:,\d{3})*\.\d+)\)|\$?\d[\d,.]*-")
_ROUNDED = re.compile(r"-?\d[.,]\d{4,14}E\+(?:1[1-9]|[2-9]\d)")
_SHOWN_AS = dict.fromkeys(["WAHR", "VRAI", "VERDADERO", "VERDADEIRO", "VERO", "WAAR"], "true")
_SHOWN_AS |= dict.fromkeys(["FALSCH", "FAUX", "FALSO", "ONWAAR"], "false")


def listed_options(value: Any) -> Options:
    """The options in a `choices` cell: a list, an object by letter, or lists of label and text."""
    if isinstance(value, dict):
        value = value.get("text", list(value.values()))
    items = [text(item).strip() for item in (value and as_list(value)) or []]
    if len(items) > len(ascii_uppercase):
        return {}
    pairs = list(zip(ascii_uppercase, items, strict=False))
    if all(re.match(rf"\(?{letter}[).:]", item) for letter, item in pairs):
        return {letter: item.lstrip("(")[2:].strip() for letter, item in pairs}
    return dict(pairs)


def are_tests(gold: Any) -> bool:
    """Whether it is for a program that grades the reply: test cases, rules or a task's id."""
    return isinstance(gold, dict) or bool(_TESTS.search(text(gold)[:2000]))


def gold_answers(value: Any, question: str) -> list[str]:
    """The acceptable answers in a cell. `null` and `nan` are answers to questions about code."""
    answers = []
    for gold in value if isinstance(value, list) else [value]:
        cell = "" if are_tests(gold) else text(gold).strip()
        if re.fullmatch(r"[$€£]\s*-|-\s+[€£]", cell):  # zero, in an accountant's format
            answers.append("0")
        elif not is_missing(cell) or (cell.isalpha() and _OF_CODE.search(question)):
            answers += [_SHOWN_AS[cell], cell] if cell in _SHOWN_AS else [cell]
    return answers


def check_gold(gold: str, question: str, is_sheet: bool) -> None:
    """Refuse a gold answer that a spreadsheet has changed. Programs too write `2026-01-03`."""
    is_meant = not is_sheet and re.fullmatch(r"\d{4}-\d\d-\d\d", gold)
    if _DATE.fullmatch(gold) and not (is_meant or _OF_DATES.search(question)):
        change = "looks like a number that a spreadsheet turned into a date"
    elif re.fullmatch(r"\d+:(?:0\d|\d\d:00)(?::00)?", gold) and re.search(r"\bratio\b", question):
        change = "looks like a ratio that a spreadsheet turned into a time"
    elif _ROUNDED.fullmatch(gold) and not re.search("significant|scientific", question):
        change = "has lost its last digits in a spreadsheet"
    elif _ACCOUNTING.fullmatch(gold) and gold not in question:
        change = "may be negative; write it as 6 or as -6"
    else:
        return
    raise UnusableRow(f"the gold answer {gold!r} {change}")
