"""Worked solutions for GSM8K questions, found by the text of the question."""

import json
import re
from functools import cache
from pathlib import Path

import pandas as pd

from brittlemap.core import sources
from brittlemap.core.errors import UnavailableError
from brittlemap.core.files import home
from brittlemap.core.messages import warn
from brittlemap.text.questions import question_key

_UNLIKE = re.compile(r"[\\^{=`]|\$[A-Za-z(]|\n(?:\*|\d\.|\(?[A-D]\)) |\d [-+*] \d|: -?\d+(?:,|$)")
WORTH_A_DOWNLOAD = 0.25  # the share of a log that must look like GSM8K


def looks_like_gsm8k(question: str, gold: str) -> bool:
    """A paragraph of plain prose whose answer, if it is given, is a whole number."""
    is_whole = re.fullmatch(r"(?:-?\$?\d[\d,]*(?:\.0+)?)?", gold)
    return bool(is_whole) and len(question) <= 1500 and not _UNLIKE.search(question)


@cache
def gsm8k_solutions() -> dict[str, str]:
    """The worked solution of each training and test problem, by `question_key`."""
    solutions: dict[str, str] = {}
    for name in (sources.GSM8K_TRAIN, sources.GSM8K_TEST):
        with sources.fetch(name).open(encoding="utf-8") as lines:
            rows = map(json.loads, lines)
            solutions |= {question_key(row["question"]): row["answer"] for row in rows}
    return solutions


def with_references(traces: pd.DataFrame) -> pd.DataFrame:
    """The traces, with each empty `reference` filled if its question is one of GSM8K's."""
    lacking = traces[traces["reference"] == ""]
    golds = lacking.get("gold", [""] * len(lacking))
    alike = sum(map(looks_like_gsm8k, lacking["question"], golds))
    is_worth = alike >= WORTH_A_DOWNLOAD * len(lacking)
    if not alike or not (sources.have_gsm8k() or (is_worth and _download(home()))):
        return traces
    solutions = gsm8k_solutions()
    references = [
        given or solutions.get(question_key(question), "")
        for question, given in zip(traces["question"], traces["reference"], strict=True)
    ]
    return traces.assign(reference=references)


@cache
def _download(folder: Path) -> bool:
    """Tried once for each folder of downloads, so that a failure costs one wait and one warning."""
    try:
        return all(map(sources.fetch, (sources.GSM8K_TRAIN, sources.GSM8K_TEST)))
    except UnavailableError as error:
        warn(f"Going on without GSM8K's reference solutions. {error}")
        return False
