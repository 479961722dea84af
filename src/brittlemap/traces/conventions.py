"""Settle what no single row can tell, from all the rows of a file."""

import re
from contextlib import suppress
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

import pandas as pd

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import warn
from brittlemap.grading.equality import answer_key
from brittlemap.grading.turns import closes_thinking
from brittlemap.traces.cells import UnusableRow, text
from brittlemap.traces.choices import listed_options
from brittlemap.traces.columns import Sources, pick
from brittlemap.traces.paths import leaves
from brittlemap.traces.rows import Rows

_EUROPEAN = re.compile(r"-?(?:\d{1,3}(?:[. \xa0\u202f]\d{3})+|\d+)(?:,\d+)?")
_DECIMAL_COMMA = re.compile(r"[^,]*,(?:\d\d?|\d{4,})|-?0,\d+|.*\..*,.*|.*\..*\..*")


@dataclass(frozen=True)
class Conventions:
    keeps_thinking: bool  # some reply has the end of a block of thinking
    decimal_comma: bool  # in the gold answers
    first_position: int | None  # 0 or 1, if the gold answers are positions among the choices

    def settled(self, row: dict[str, Any]) -> dict[str, Any]:
        """The row with its gold answer as a letter, or with a decimal point."""
        if self.first_position is None and not self.decimal_comma:
            return row
        gold, options = _gold(row)
        if gold and options and self.first_position is not None:
            return row | {"gold": ascii_uppercase[int(gold) - self.first_position]}
        if gold and self.decimal_comma:
            return row | {"gold": re.sub(r"[.\s]", "", gold).replace(",", ".")}
        return row


def conventions_of(rows: Rows, sources: Sources) -> Conventions:
    thinks, are_european, comma = False, True, ""
    are_positions, are_options, starts = True, True, set()
    for line, fields, _ in rows:
        row = pick(fields, sources)
        said = (str(part) for _, part in leaves(row.get("response")))
        thinks = thinks or any(map(closes_thinking, said))
        gold, options = _gold(row)
        are_european = are_european and (not gold or bool(_EUROPEAN.fullmatch(gold)))
        if are_european and not comma and _DECIMAL_COMMA.fullmatch(gold):
            comma = f"'{gold}' on line {line}"
        if gold and options and are_positions:
            are_positions = bool(re.fullmatch(r"[0-9]|10", gold))
            are_options = are_options and gold in options
            if are_positions and not 0 < int(gold) < len(options):
                starts.add(min(int(gold), 1))
    are_positions = are_positions and not are_options
    if are_positions and len(starts) != 1:
        raise BrittlemapError(
            f"{rows.file}: the gold answers are positions among the choices, which could count "
            "from 0 or from 1. Give them as letters."
        )
    if has_comma := are_european and bool(comma):
        warn(
            f"{rows.file}: the gold answers were read with a decimal comma, because of {comma}. "
            "Write a list of answers with spaces: '2, 5'."
        )
    return Conventions(thinks, has_comma, starts.pop() if are_positions else None)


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
