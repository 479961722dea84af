"""Stop a reading that lacks a column or cannot be right, and say which flags would mend it."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from statistics import median
from typing import Any

from brittlemap.core.errors import BrittlemapError
from brittlemap.grading.equality import answer_key, split_gold
from brittlemap.traces.cells import UnusableRow
from brittlemap.traces.columns import EITHER_ANSWER, Sources, are_grades, pick, plain_name
from brittlemap.traces.outcomes import Trace, grade_row
from brittlemap.traces.paths import leaves
from brittlemap.traces.rows import Rows

SHORT, LONG = 3, 6  # words in a bare answer at most, and in reasoning at least
ONE_IN = 10  # it is implausible that only one reply in so many has an answer


def flag(ours: str, theirs: str) -> str:
    return f"--column {shlex.quote(f'{ours}={theirs}')}"


def check_complete(rows: Rows, sources: Sources, mapping: Mapping[str, str]) -> None:
    def values(ours: str) -> list[str]:
        chosen = {ours: sources.get(ours, [])}
        return [str(pick(row, chosen).get(ours) or "") for row in rows.sample]

    lacking = {}
    if not sources.get("question"):
        lacking["question"] = "the question"
    if not any(map(sources.get, ("response", "steps", "thinking"))):
        lacking["response"] = "the model's response or steps"
    gold, answer = (next(iter(sources.get(ours, [])), "") for ours in ("gold", "answer"))
    if not (sources.get("correct") or sources.get("log_correct")):
        if plain_name(gold) == "label" and "gold" not in mapping and not lacking:
            if are_grades([*values("gold"), 0]):
                raise _ambiguous(rows.file, gold, "correct", "whether the reply is correct")
        elif not gold:
            if plain_name(answer) in EITHER_ANSWER and "answer" not in mapping and not lacking:
                raise _ambiguous(rows.file, answer, "answer", "the model's answer")
            if "response" in lacking or not any(split_gold(v)[1] for v in values("reference")):
                lacking["gold"] = "the gold answer, nor one named 'correct'"
    if not lacking:
        return
    columns = _columns(rows)
    if rows.is_headless:
        start = "has no header row, so its columns go by their numbers. It"
        listed = ", ".join(f"{name} ({str(held[0])[:25]!r})" for name, held in columns.items())
    else:
        start, listed = "", ", ".join(map(repr, list(columns)[:40]))
    named = [f"It has no '{mapping[o]}', which --column names. " for o in lacking if mapping.get(o)]
    guesses = _guesses(columns, sources, list(lacking))
    flags = " ".join(flag(ours, theirs or "NAME") for ours, theirs in guesses.items())
    raise BrittlemapError(
        f"{rows.file} {start}".strip()
        + f" has no column for {', nor for '.join(lacking.values())}. "
        f"{''.join(named)}Say which is which, perhaps with: {flags}\n  Its columns: {listed}."
    )


def check_answer_column(picked: list[dict[str, Any]], sources: Sources, file: str) -> None:
    """Stop if `answer` is a second copy of the gold answer: every trace would pass for correct."""
    name = next(iter(sources.get("answer", [])), "")
    if plain_name(name) not in EITHER_ANSWER or not sources.get("gold") or sources.get("correct"):
        return
    pairs = [(split_gold(str(row.get("answer"))), str(row.get("gold"))) for row in picked]
    if any(answer_key(answer) != answer_key(split_gold(gold)[0]) for (answer, _), gold in pairs):
        return
    is_telling = len(picked) >= 5 or any(solution for (_, solution), _ in pairs)
    unaided = _graded(row | {"answer": None} for row in picked if row.get("response"))
    if is_telling and any(trace.status == "wrong" for trace in unaided):
        error = _ambiguous(file, name, "answer", "the model's answer")
        raise BrittlemapError(f"{error} It equals the gold answer even where the reply does not.")


def check_replies(rows: Rows, picked: list[dict[str, Any]], sources: Sources) -> None:
    """Stop if nearly no reply has an answer, or if all are bare beside an unused long column."""
    if not sources.get("response") or sources.get("steps"):
        return
    traces: list[Trace] = []
    answered = worded = 0
    for trace in _graded(picked):
        traces.append(trace)
        answered += trace.status != "no_answer"
        worded += _words([trace.response]) > SHORT
        if min(answered * ONE_IN, worded * 2) > max(len(picked), len(traces)):
            return  # without grading the rest twice
    is_unanswered = answered * ONE_IN <= len(traces)
    if not traces or not (is_unanswered or _words([trace.response for trace in traces]) <= SHORT):
        return
    chosen, questions = sources["response"][0], {trace.question for trace in traces}
    others = [
        name
        for name, held in _texts(_columns(rows), sources).items()
        if not any(question in str(held[0]) or str(held[0]) in question for question in questions)
    ]
    if others or (is_unanswered and len(traces) >= ONE_IN):
        found = f"the replies in '{chosen}' are only a word or two"
        if is_unanswered:
            found = f"only {answered:,} of {len(traces):,} replies in '{chosen}' have an answer"
        advice = [f"If the replies are in '{o}', add {flag('response', o)}." for o in others[:1]]
        advice += [f"If '{chosen}' really holds them, add {flag('response', chosen)}."]
        raise BrittlemapError(f"{rows.file}: {found}. {' '.join(advice)}")


def _graded(picked: Iterable[dict[str, Any]]) -> Iterator[Trace]:
    for row in picked:
        with suppress(UnusableRow):
            yield from grade_row(row)


def _columns(rows: Rows) -> dict[str, list[Any]]:
    """Some values of every column, those inside objects and lists too."""
    columns = defaultdict(list)
    for row in rows.sample:
        for path, value in leaves(row):
            columns[path].append(value)
    return columns


def _words(values: Sequence[Any]) -> float:
    return median(max(len(str(value).split()), len(str(value)) // 12) for value in values)


def _unused(columns: Mapping[str, list[Any]], sources: Sources) -> dict[str, list[Any]]:
    used = tuple(f"{path}." for ours in sources for path in sources[ours] if ours != "reference")
    return {name: held for name, held in columns.items() if not f"{name}.".startswith(used)}


def _texts(columns: Mapping[str, list[Any]], sources: Sources) -> dict[str, list[Any]]:
    """The unused columns of long texts that vary, the longest first."""
    unused = _unused(columns, sources | {"": sources.get("reference", [])})
    names = [
        name
        for name, held in unused.items()
        if _words(held) >= LONG and (len(held) == 1 or len(set(map(str, held))) > 1)
    ]
    return {name: unused[name] for name in sorted(names, key=lambda name: -_words(unused[name]))}


def _guesses(columns: dict[str, list[Any]], sources: Sources, lacking: list[str]) -> dict[str, str]:
    """The likeliest column for each that is lacking, or ""."""
    guesses = dict.fromkeys(lacking, "")
    unused, texts = _unused(columns, sources), _texts(columns, sources)
    if "question" in guesses and texts:  # the one that asks, or else the first
        asking = [name for name in unused if name in texts]
        guesses["question"] = max(asking, key=lambda n: all("?" in str(v) for v in texts[n]))
    if "response" in guesses:
        texts = _texts(columns, sources | {"reference": [], "": [guesses.get("question", "")]})
        guesses["response"] = next(iter(texts), "")
    if "gold" in guesses:
        replies = columns.get(guesses.get("response") or [*sources.get("response", []), ""][0], [])
        ends = [str(reply)[-40:].replace(".", " ").split() for reply in replies]
        free = {name: held for name, held in unused.items() if name not in guesses.values()}
        stated = {
            name: sum(str(value) in end for value, end in zip(held, ends, strict=False))
            for name, held in free.items()
            if not are_grades(held)
        }
        if grades := [name for name, held in free.items() if are_grades(held) and name != "step"]:
            guesses["correct"] = grades[0]
        if answers := [name for name in sources.get("answer", []) if plain_name(name) == "answer"]:
            guesses["gold"] = answers[0]
        elif any(stated.values()):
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
