"""Settle what no single row can tell, from all the rows of a file."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

import pandas as pd

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import warn
from brittlemap.grading.equality import answer_key
from brittlemap.grading.turns import closes_thinking
from brittlemap.traces import chats, scores
from brittlemap.traces.cells import UnusableRow, text
from brittlemap.traces.columns import Sources, pick
from brittlemap.traces.golds import listed_options
from brittlemap.traces.outcomes import GRADES
from brittlemap.traces.paths import leaves
from brittlemap.traces.rows import Rows

_GROUPED = r"\d{1,3}(?:[. \xa0\u202f]\d{3})+"
_EUROPEAN = re.compile(rf"(-?(?:{_GROUPED}|\d+)(?:,\d+)?)( ?(?:[%€]|[a-zA-Z]+))?")
_DECIMAL_COMMA = re.compile(r"[^,]*,(?:\d\d?|\d{4,})|-?0,\d+|.*\..*,.*|.*\..*\..*")
_NOT_EUROPEAN = re.compile(r"\d[.,] ?\d|\\")


@dataclass(frozen=True)
class Conventions:
    is_sheet: bool  # a spreadsheet may have changed its values
    keeps_thinking: bool  # some reply has the end of a block of thinking
    decimal_comma: bool  # in the gold answers
    first_position: int | None  # 0 or 1, if the gold answers are positions among the choices
    follow_ups: list[str]  # what the user says after the question, as in `Try again.`
    marks: dict[str, float | None]  # the least score that passes, for each column of grades

    def settled(self, row: dict[str, Any]) -> dict[str, Any]:
        """The row with verdicts for scores, and its gold answer as a letter or with a point."""
        row = row | {name: scores.passes(row.get(name), mark) for name, mark in self.marks.items()}
        row |= {"is_sheet": True} if self.is_sheet else {}
        for name in ("question", "response") if self.follow_ups else ():
            row[name] = chats.with_follow_ups(row.get(name), self.follow_ups)
        if self.first_position is None and not self.decimal_comma:
            return row
        gold, options = _gold(row)
        if gold and options and self.first_position is not None:
            return row | {"gold": ascii_uppercase[int(gold) - self.first_position]}
        if self.decimal_comma and (found := _EUROPEAN.fullmatch(gold)):
            number = re.sub(r"[.\s]", "", found[1]).replace(",", ".")
            return row | {"gold": number + (found[2] or "")}
        return row


def conventions_of(
    rows: Rows, sources: Sources, mark: float | None = None, *, is_log: bool = True
) -> Conventions:
    """In a sheet, which people type, words may stand among gold answers with a decimal comma.
    Problems, unlike a log, may leave open where positions start, as datasets count from 0."""
    thinks, are_european, comma = False, True, ""
    are_positions, are_options, starts = True, True, set()
    seen = {name: set[float]() for name in GRADES if sources.get(name)}
    for line, fields, _ in rows:
        row = pick(fields, sources)
        said = (str(part) for _, part in leaves(row.get("response")))
        thinks = thinks or any(map(closes_thinking, said))
        for name, values in seen.items():
            if len(values) < 4 and (row.get("response") or row.get("steps")):  # not a row of totals
                values.update(scores.numbers(row.get(name)))
        gold, options = _gold(row)
        if not (found := _EUROPEAN.fullmatch(gold)):
            are_european &= not (_NOT_EUROPEAN.search(gold) if rows.is_sheet else gold)
        elif not comma and _DECIMAL_COMMA.fullmatch(found[1]):
            comma = f"'{gold}' on line {line}"
        if gold and options and are_positions:
            are_positions = bool(re.fullmatch(r"[0-9]|10", gold)) and int(gold) <= len(options)
            are_options = are_options and gold in options
            if are_positions and not 0 < int(gold) < len(options):
                starts.add(min(int(gold), 1))
    if (are_positions := are_positions and not are_options) and len(starts) != 1:
        doubt = f"{rows.file}: the gold answers could number the choices from 0 or from 1."
        if starts or is_log:
            raise BrittlemapError(f"{doubt} Give them as letters.")
        warn(f"{doubt} Numbers without labels are counted from 0.")
    if has_comma := are_european and bool(comma):
        warn(
            f"{rows.file}: the gold answers were read with a decimal comma, because of {comma}. "
            "Write a list of answers with spaces: '2, 5'."
        )
    marks: dict[str, float | None] = dict.fromkeys(seen, mark)
    for name in (name for name, values in seen.items() if scores.are_verdicts(values)):
        marks[name] = 1 if mark is None or sources[name][0].lower().endswith("correct") else mark
    first = starts.pop() if are_positions and starts else None
    return Conventions(rows.is_sheet, thinks, has_comma, first, _follow_ups(rows, sources), marks)


def _follow_ups(rows: Rows, sources: Sources) -> list[str]:
    """A last turn that ends chats with different gold answers is not their question. Without gold
    answers, it must end most of the chats."""
    asked, found = [], set[str]()
    for row in (pick(fields, sources) for fields in rows.sample):
        with suppress(UnusableRow):
            asked.append((chats.asked(row.get("question")), str(row.get("gold"))))
    while asked := [(turns, gold) for turns, gold in asked if len(turns) > 1]:
        ended = defaultdict[str, dict[str, str]](dict)
        for turns, gold in asked:
            ended[turns[-1]][str(turns)] = gold if sources.get("gold") else str(turns)
        least = 1 if sources.get("gold") else max(1, sum(map(len, ended.values())) / 2)
        found |= {turn for turn, golds in ended.items() if len(set(golds.values())) > least}
        asked = [(turns[:-1], gold) for turns, gold in asked if turns[-1] in found]
    return sorted(found)


def _gold(row: dict[str, Any]) -> tuple[str, list[str]]:
    with suppress(UnusableRow):  # the row is left out later
        return text(row.get("gold")).strip(), list(listed_options(row.get("choices")).values())
    return "", []


def check_separators(traces: pd.DataFrame) -> None:
    """Warn if gold answers such as `1,125` or `2.500` match only when read the European way."""
    doubtful = traces[traces["gold"].str.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}")]
    if doubtful["correct"].any():
        return
    for file, line, answer, gold in doubtful[["file", "line", "answer", "gold"]].to_numpy():
        european = gold.replace(".", "").replace(",", ".")
        if answer_key(answer) == answer_key(european):
            warn(
                f"{file}, line {line}: the gold answer '{gold}' was read as {answer_key(gold)}. "
                f"If it means {european}, write the gold answers with a decimal point and no "
                "thousands separator."
            )
            return
