"""Stop a reading that lacks a column or cannot be right, and say which flags would mend it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from statistics import median
from typing import Any

from brittlemap.core.errors import BrittlemapError
from brittlemap.grading.equality import answer_key, split_gold
from brittlemap.traces.cells import UnusableRow
from brittlemap.traces.columns import EITHER_ANSWER, Sources, are_grades, flag, plain_name, used
from brittlemap.traces.outcomes import Trace, grade_row
from brittlemap.traces.paths import leaves
from brittlemap.traces.rows import Rows

SHORT, LONG = 3, 6  # words in a bare answer at most, and in reasoning at least
ONE_IN = 10  # it is implausible that only one reply in so many has an answer
_COUNTERS = ("step", "global_step", "iteration", "index", "advantage")
ENOUGH = 60  # rows, to tell whether they hold replies
Picked = list[dict[str, Any]]
Columns = dict[str, list[Any]]  # some values of each of the user's columns


def check(rows: Rows, picked: Picked, sources: Sources, named: dict[str, str]) -> None:
    """`picked` is the rows' sample under our names. A column that is `named` is never doubted."""
    gold, answer = _column(sources, "gold"), _column(sources, "answer")
    is_either = plain_name(answer) in EITHER_ANSWER and "answer" not in named
    is_label = plain_name(gold) == "label" and "gold" not in named
    lacking = {}
    if not sources.get("question"):
        lacking["question"] = "the question"
    if not any(map(sources.get, ("response", "steps", "thinking"))):
        lacking["response"] = "the model's response or steps"
    if not (sources.get("correct") or named.get("log_correct") or lacking):
        if is_label and are_grades([row.get("gold") or 0 for row in picked]):
            raise _ambiguous(rows.file, gold, "correct", "whether the reply is correct")
        if is_either and not gold:
            raise _ambiguous(rows.file, answer, "answer", "the model's answer")
    if not (gold or sources.get("correct") or sources.get("log_correct")):
        solutions = (split_gold(str(row.get("reference") or ""))[1] for row in picked)
        if "response" in lacking or not any(solutions):
            lacking["gold"] = "the gold answer, nor one named 'correct'"
    if lacking:
        raise _incomplete(rows, sources, lacking, named)
    if is_either and gold and not sources.get("correct") and _copies_gold(picked):
        error = _ambiguous(rows.file, answer, "answer", "the model's answer")
        raise BrittlemapError(f"{error} It equals the gold answer even where the reply does not.")
    if sources.get("response") and not sources.get("steps") and "response" not in named:
        _check_replies(rows, picked, sources)


def _incomplete(
    rows: Rows, sources: Sources, lacking: dict[str, str], named: dict[str, str]
) -> BrittlemapError:
    columns = _columns(rows)
    if rows.is_headless:
        subject = f"{rows.file} has no header row, so its columns go by their numbers. It"
        listed = ", ".join(f"{name} ({str(held[0])[:25]!r})" for name, held in columns.items())
    else:
        subject, listed = rows.file, ", ".join(map(repr, list(columns)[:40]))
    absent = [f"It has no '{named[o]}', which --column names. " for o in lacking if named.get(o)]
    guesses = _guesses(columns, sources, list(lacking))
    flags = " ".join(flag(ours, theirs or "NAME") for ours, theirs in guesses.items())
    return BrittlemapError(
        f"{subject} has no column for {', nor for '.join(lacking.values())}. "
        f"{''.join(absent)}Say which is which, perhaps with: {flags}\n  Its columns: {listed}."
    )


def _copies_gold(picked: Picked) -> bool:
    """If `answer` is a second copy of the gold answer, every trace would pass for correct."""
    pairs = [(split_gold(str(row.get("answer"))), str(row.get("gold"))) for row in picked]
    if any(answer_key(answer) != answer_key(split_gold(gold)[0]) for (answer, _), gold in pairs):
        return False
    is_telling = len(picked) >= 5 or any(solution for (_, solution), _ in pairs)
    unaided = _graded(row | {"answer": None} for row in picked if row.get("response"))
    return is_telling and any(trace.status == "wrong" for trace in unaided)


def _check_replies(rows: Rows, picked: Picked, sources: Sources) -> None:
    """Stop if nearly no reply has an answer, or if all are bare beside an unused long column."""
    traces = list(_graded(picked[:: len(picked) // ENOUGH + 1]))
    answered = sum(t.status != "no_answer" or t.log_correct is not None for t in traces)
    is_unanswered = answered * ONE_IN <= len(traces)
    if not traces or not (is_unanswered or _words([trace.response for trace in traces]) <= SHORT):
        return
    chosen, questions = sources["response"][0], {trace.question for trace in traces}
    others = [
        name
        for name, held in _texts(_without(_columns(rows), used(sources))).items()
        if not any(question in str(held[0]) or str(held[0]) in question for question in questions)
    ]
    if others or (is_unanswered and len(traces) >= ONE_IN):
        few = f"only {answered:,} of {len(traces):,} sampled replies in '{chosen}' have an answer"
        found = few if is_unanswered else f"the replies in '{chosen}' are only a word or two"
        advice = [f"If the replies are in '{o}', add {flag('response', o)}." for o in others[:1]]
        advice += [f"If '{chosen}' really holds them, add {flag('response', chosen)}."]
        raise BrittlemapError(f"{rows.file}: {found}. {' '.join(advice)}")


def _column(sources: Sources, ours: str) -> str:
    return next(iter(sources.get(ours, [])), "")


def _graded(picked: Iterable[dict[str, Any]]) -> Iterator[Trace]:
    for row in picked:
        with suppress(UnusableRow):
            yield from (trace for trace in grade_row(row) if trace.status != "failed")


def _columns(rows: Rows) -> Columns:
    """Every column, those inside objects and lists too."""
    columns = defaultdict(list)
    for row in rows.sample:
        for path, value in leaves(row):
            columns[path].append(value)
    return columns


def _words(values: Sequence[Any]) -> float:
    return median(max(len(str(value).split()), len(str(value)) // 12) for value in values)


def _without(columns: Columns, paths: Iterable[str]) -> Columns:
    starts = tuple(f"{path}." for path in paths)
    return {name: held for name, held in columns.items() if not f"{name}.".startswith(starts)}


def _texts(columns: Columns) -> Columns:
    """The columns of long texts that vary, the longest first."""
    varied = (n for n, held in columns.items() if len(held) == 1 or len(set(map(str, held))) > 1)
    names = sorted(varied, key=lambda name: -_words(columns[name]))
    return {name: columns[name] for name in names if _words(columns[name]) >= LONG}


def _guesses(columns: Columns, sources: Sources, lacking: list[str]) -> dict[str, str]:
    """The likeliest column for each that is lacking, or ""."""
    guesses = dict.fromkeys(lacking, "")
    free = _without(columns, used(sources | {"reference": []}))  # a `solution` may be the reply
    if "question" in guesses:  # the text that asks, or else the first
        texts = _texts(_without(columns, used(sources)))
        in_order = [name for name in columns if name in texts]
        asking = [name for name in in_order if all("?" in str(value) for value in texts[name])]
        guesses["question"] = next(iter(asking or in_order), "")
    if "response" in guesses:
        guesses["response"] = next(iter(_texts(_without(free, guesses.values()))), "")
    if "gold" in guesses:  # the column whose values most often end the replies
        free = _without(free, [*guesses.values(), *_COUNTERS])
        replies = columns.get(guesses.get("response") or _column(sources, "response"), [])
        ends = [str(reply)[-40:].replace(".", " ").split() for reply in replies]
        stated = {
            name: sum(str(value) in end for value, end in zip(held, ends, strict=False))
            for name, held in free.items()
            if not are_grades(held)
        }
        if grades := [name for name, held in free.items() if are_grades(held)]:
            guesses["correct"] = grades[0]
        if answers := [name for name in sources.get("answer", []) if plain_name(name) == "answer"]:
            guesses["gold"] = answers[0]
        elif max(stated.values(), default=0) * 4 >= max(len(ends), 1):
            guesses["gold"] = max(stated, key=stated.__getitem__)
        elif grades:
            del guesses["gold"]
    return guesses


def _ambiguous(file: str, name: str, other: str, meaning: str) -> BrittlemapError:
    needs = ", beside a column for the gold answer" if other == "answer" else ""
    return BrittlemapError(
        f"{file}: the column '{name}' is ambiguous. If it is the gold answer, add "
        f"{flag('gold', name)}. If it is {meaning}, add {flag(other, name)}{needs}."
    )
