"""The patterns of a log's wrong answers: which traces show each, and its test against chance."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import pandas as pd

from brittlemap.account import chance
from brittlemap.account.chance import Failure, Tally
from brittlemap.account.relations import Context, by_how_much, read_answer, relations
from brittlemap.grading.equality import answer_key
from brittlemap.grading.kinds.option import NUMBERED, written_options

TESTED = 400  # problems of one task, past which a test gains little
NEARLY_ALL, FEWEST = 0.8, 3  # the share and the number of replies that must agree


class Pattern(NamedTuple):
    mistake_id: str
    evidence: dict[int, str]  # by the row of each trace that shows it
    p: float
    times_chance: float


def patterns(traces: pd.DataFrame, failed: pd.DataFrame) -> Iterator[Pattern]:
    """A pattern for each test. One trace of a problem is tested, since its samples go alike."""
    failed = failed[(failed["answer"] != "") & (failed["gold"] != "")]
    for model, own in failed.groupby("model"):
        by_task: dict[str, list[tuple[dict[int, str], Tally]]] = {}
        for task, rows in own.groupby("skill"):
            for name, evidence, tally in _relations(rows):
                by_task.setdefault(name, []).append((evidence, tally))
                yield Pattern(name, evidence, tally.p, tally.times_chance)
            everyone = traces[(traces["model"] == model) & (traces["skill"] == task)]
            yield from _choices(everyone[everyone["gold"] != ""], rows)
        for name, tasks in by_task.items():  # too rare in each task, it may be common in all
            if len(tasks) > 1 and name not in chance.DIRECTION:
                tally = reduce(add, (tally for _, tally in tasks))
                above = [evidence for evidence, its in tasks if its.times_chance >= 2]
                evidence = {row: text for its in above for row, text in its.items()}
                yield Pattern(name, evidence, tally.p, tally.times_chance)
    for _, rows in failed.groupby("skill"):
        yield from _agreement(traces, rows)


def _relations(rows: pd.DataFrame) -> Iterator[tuple[str, dict[int, str], Tally]]:
    failures, shown = {}, dict[str, dict[int, str]]()
    for row in rows.itertuples():
        if not options(row):  # the number of an option is no quantity
            context = Context(row.question, row.reference, row.steps)
            one = failures[row.Index] = Failure(
                read_answer(row.answer), read_answer(row.gold), context
            )
            for name in relations(one.answer, one.gold, context):
                how_much = by_how_much(name, one.answer, one.gold)
                shown.setdefault(name, {})[row.Index] = beside_gold(row.answer, row.gold) + how_much
    tested = rows.loc[list(failures)].drop_duplicates("problem_id")
    tallies = chance.tallies([failures[row] for row in tested.index[:TESTED]])
    for name in sorted({*tallies, *shown}):
        yield name, shown.get(name, {}), tallies.get(name, Tally(0, [[], []]))


def _choices(everyone: pd.DataFrame, failed: pd.DataFrame) -> Iterator[Pattern]:
    """Favourites and confusions: among the answers, and among what the options say."""
    tested = everyone.drop_duplicates("problem_id")
    for named in (_keys, _meanings):
        wrong = {row.Index: pair for row in failed.itertuples() if len(set(pair := named(row))) > 1}
        if len(pairs := [wrong[row] for row in tested.index if row in wrong]) < FEWEST:
            continue
        golds = [gold for row in tested.itertuples() if (gold := named(row)[1])]
        top, *test = chance.favourite(pairs, golds)
        shown = {row: beside_gold(*pair) for row, pair in wrong.items() if pair[0] == top}
        yield Pattern("favourite", shown, *test)
        if len(set(golds)) <= 12:  # classes, not quantities
            mixed, *test = chance.confusion(pairs)
            shown = {row: beside_gold(*pair) for row, pair in wrong.items() if pair == mixed}
            yield Pattern("confusion", shown, *test)


def _keys(row: Any) -> tuple[str, str]:
    return "" if row.correct else answer_key(row.answer), answer_key(row.gold)


def _meanings(row: Any) -> tuple[str, str]:
    """What the chosen and the right option say, without the names that each problem changes."""
    if not (texts := options(row)):
        return "", ""
    story = row.question.partition(next(iter(texts.values())))[0]

    def meaning(option: str) -> str:
        text = texts.get(option.strip("(). ").upper(), "").rstrip(". \r")
        return re.sub(r"\b[A-Z][a-z]+", lambda word: "…" if word[0] in story else word[0], text)

    chosen, right = meaning(row.answer), meaning(row.gold)
    return chosen or right, right


def options(row: Any) -> dict[str, str]:
    """The options of a problem whose gold is one of them."""
    if len(row.gold) > 3:
        return {}
    if not row.gold.isdigit():
        return written_options(row.question)
    numbered = dict(NUMBERED.findall(row.question[-2000:]))
    is_choice = row.gold in numbered and re.search(r"(?i)select|choose|option", row.question)
    return numbered if is_choice else {}


def _agreement(traces: pd.DataFrame, failed: pd.DataFrame) -> Iterator[Pattern]:
    """Problems on which nearly every model, or else every sample, gives one wrong answer."""
    replies = traces[traces["problem_id"].isin(failed["problem_id"])]
    is_models = replies["model"].nunique() >= FEWEST
    if is_models:
        replies = replies.drop_duplicates(["problem_id", "model"])
    else:  # copies of one reply agree by necessity
        texts = replies.assign(text=replies["steps"].map(" ".join))
        replies = texts.drop_duplicates(["problem_id", "text"])
    sizes = replies["problem_id"].value_counts()
    failed = failed[failed["problem_id"].map(sizes) >= FEWEST]
    if failed.empty:
        return
    keys = failed["answer"].map(answer_key)
    given, shown, hits, chances = Counter(keys), {}, 0, []
    for problem, rows in failed.groupby("problem_id"):
        votes = Counter(keys[rows.index.intersection(replies.index)])
        needed = max(FEWEST, NEARLY_ALL * sizes[problem])
        if votes.total() < needed:
            continue
        (top, agreeing), gold = votes.most_common(1)[0], answer_key(rows["gold"].iloc[0])
        # By chance, each draws from the task's wrong answers, but for this problem's gold.
        shares = [n / (len(keys) - given[gold]) for key, n in given.items() if key != gold]
        chances.append(chance.agreeing(needed, votes.total(), shares))
        if agreeing >= needed:
            hits += 1
            for row in rows[keys[rows.index] == top].itertuples():
                count = f"{agreeing} of {sizes[problem]} answer"
                shown[row.Index] = beside_gold(row.answer, row.gold).replace("answers", count, 1)
    tally = Tally(hits, [chances])
    yield Pattern(
        f"{'models' if is_models else 'samples'}_agree", shown, tally.p, tally.times_chance
    )


def beside_gold(answer: str, gold: str, width: int = 48) -> str:
    """Both from just before the place where they part."""
    parts = next((at for at, (a, g) in enumerate(zip(answer, gold, strict=False)) if a != g), 0)
    start = parts - 12 if max(len(answer), len(gold)) > width and parts > width / 2 else 0

    def shown(text: str) -> str:
        text = text.replace("\n", "\\n")
        return "…" * bool(start) + text[start : start + width] + "…" * (len(text) > start + width)

    return f"answers {shown(answer) or 'nothing'}" + (f" (gold: {shown(gold)})" if gold else "")
