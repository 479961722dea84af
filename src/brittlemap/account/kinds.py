"""The kinds of mistake that an LLM finds: proposed from a sample of the failures, then counted in
all of them, and in some correct traces that it cannot tell from them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
from scipy.stats import false_discovery_control

from brittlemap.account.chance import fisher
from brittlemap.core.columns import KEY, Cause
from brittlemap.core.endpoint import Endpoint, Served, as_endpoint
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.frames import cases_of
from brittlemap.core.messages import say, warn
from brittlemap.llm import cost, sorter
from brittlemap.llm.analyst import Part, first_batch, read, report_failures
from brittlemap.llm.chat import Chat, NotCached, chat_batch
from brittlemap.llm.prompts import one_line
from brittlemap.llm.sorter import NONE, OTHER, BlindPart, slug

EXPLAINED = 100  # failures, from whose explanations the kinds are proposed
FEWEST_CORRECT, MOST_CORRECT = 50, 200  # between these, as many as there are failures
FALSE_DISCOVERIES = 0.05
NO_KINDS = "", OTHER, NONE
COLUMNS = {"mistake_id": str, "label": str, "step": "Int64", "evidence": str, "reported": bool}
Kind = dict[str, Any]
Given = Sequence[str | Mapping[str, Any]] | None


def sorted_by_analyst(
    traces: pd.DataFrame, analyst: Served, kinds: Given = None
) -> tuple[pd.DataFrame, list[Kind]]:
    """A row for each reasoning failure in which the analyst sees a mistake, and its kinds.

    `kinds` in plain words are added to those that it proposes. With saved ones it proposes none.
    """
    chat, (known, are_saved) = Chat(as_endpoint(analyst), "analyst"), _given(kinds)
    failed, correct = _to_sort(traces)
    if len(failed):
        say(cost.table(costs(traces, chat.endpoint, kinds)))
        if correct.empty:
            warn("No trace is correct, so no kind of mistake can be tested, and none is reported.")
        if not are_saved:
            known = _distinct([*known, *_proposed(chat, failed, known)])
    asked = pd.concat([failed, correct], ignore_index=True)[: None if known else 0]
    found = read(chat, _blind(asked, known))
    report_failures(cases_of(asked), found, "They are not sorted.")

    by_slug = {slug(kind["label"]): kind for kind in known}
    by_slug |= {name: {"mistake_id": name, "label": name.title()} for name in (OTHER, NONE)}
    verdicts = {
        row: by_slug[slug(verdict.kind)]
        | {"step": verdict.step, "evidence": one_line(verdict.explanation)}
        for row, verdict in found.items()
        if not isinstance(verdict, Exception)
    }
    told = pd.DataFrame(verdicts.values(), list(verdicts), [*COLUMNS][:-1])
    told = asked[[*KEY, "problem_id", "correct"]].join(told, how="inner")
    wrong, right = (told.loc[told["correct"] == side] for side in (False, True))
    rows = wrong[wrong["mistake_id"] != NONE].reset_index(drop=True)
    rows["reported"] = rows["mistake_id"].isin(_commoner(known, wrong, right))
    alarms = right["mistake_id"].value_counts()
    measured = [
        kind | {"asked_correct": len(right), "false_alarms": int(alarms.get(kind["mistake_id"], 0))}
        for kind in known
    ]
    return rows[[*KEY, *COLUMNS]].astype(COLUMNS), measured


def costs(
    traces: pd.DataFrame, endpoint: Endpoint, kinds: Given, is_diagnosed: bool = False
) -> list[pd.Series]:
    """The rows of a table of costs. After `diagnose`, the explanations are all cached."""
    (known, are_saved), (failed, correct) = _given(kinds), _to_sort(traces)
    rows, is_guess = [], False
    if len(failed) and not are_saved:
        explaining = first_batch(_sample(failed), endpoint)
        rows += [] if is_diagnosed else [cost.row(explaining, "explain")]
        try:
            known = _distinct([*known, *_proposed(Chat(endpoint, "analyst", False), failed, known)])
        except NotCached:  # stand-ins of the usual length
            notes, is_guess = ["x" * 150] * len(explaining.names), True
            proposing = chat_batch(
                explaining.pinned(), "analyst", [sorter.proposal(notes, [])], sorter.KindsForm
            )
            rows.append(cost.row(proposing, "propose kinds"))
            known += [_kind(f"{n}" * 40, "x" * 150) for n in range(sorter.MOST_KINDS)]
    blind = _blind(pd.concat([failed, correct]), known) if known else []
    sorting = first_batch(blind, endpoint)
    return [*rows, cost.row(sorting, "sort into kinds", is_guess=is_guess)]


def _given(kinds: Given) -> tuple[list[Kind], bool]:
    """The user's kinds as records, and whether any was saved by an earlier run."""
    found, given = [], [kinds] if isinstance(kinds, str) else list(kinds or [])
    for kind in given:
        if isinstance(kind, str):
            kind = _kind(kind, kind)
        if not isinstance(kind, Mapping) or slug(str(kind.get("label", ""))) in NO_KINDS:
            raise BrittlemapError(
                f"{kind!r} is no kind of mistake. Give a few words that describe one, or a record "
                'of `attrs["kinds"]`.'
            )
        found.append(_kind(kind["label"], kind["label"]) | dict(kind))
    return _distinct(found), any(isinstance(kind, Mapping) for kind in given)


def _kind(label: str, definition: str, remedy: str = "", advice: str = "") -> Kind:
    label = one_line(label.strip(" ."), 80)
    words = {"definition": one_line(definition), "remedy": remedy, "advice": one_line(advice)}
    return {"mistake_id": f"kind_{slug(label)}", "label": label, **words}


def _distinct(kinds: Sequence[Kind]) -> list[Kind]:
    first: dict[str, Kind] = {}
    for kind in kinds:
        first.setdefault(slug(kind["label"]), kind)
    return list(first.values())


def _to_sort(traces: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The failures, and correct traces of the same models and tasks in the same proportions.

    Their order looks random, but a problem comes again only after all the others.
    """
    traces = traces[traces["steps"].map(len) > 0].reset_index(drop=True)
    order = pd.util.hash_pandas_object(traces[KEY], index=False)
    traces = traces.loc[order.sort_values().index]
    failed, correct = (
        some.iloc[some.groupby("problem_id").cumcount().argsort(kind="stable")]
        for some in (traces[traces["cause"] == Cause.REASONING], traces[traces["correct"]])
    )
    strata = ["model", "skill"]
    failures = failed.value_counts(strata).rename("failures")
    turn = (correct.groupby(strata).cumcount() + 0.5) / correct.join(failures, strata)["failures"]
    size = min(max(len(failed), FEWEST_CORRECT), MOST_CORRECT) if len(failed) else 0
    return failed, correct.loc[turn.sort_values(kind="stable").index[:size]]


def _sample(failed: pd.DataFrame) -> list[Part]:
    return [Part(case) for case in cases_of(failed[:EXPLAINED])]


def _blind(traces: pd.DataFrame, kinds: Sequence[Kind]) -> list[BlindPart]:
    listed = tuple((kind["label"], kind["definition"]) for kind in kinds)
    return [BlindPart(replace(c, gold="", reference=""), kinds=listed) for c in cases_of(traces)]


def _proposed(chat: Chat, failed: pd.DataFrame, known: Sequence[Kind]) -> list[Kind]:
    found = read(chat, sample := _sample(failed))
    if chat.may_send:
        report_failures([part.case for part in sample], found, "They suggest no kind.")
    notes = [one.explanation for one in found.values() if not isinstance(one, Exception)]
    kinds = sorter.propose(chat, notes, [kind["definition"] for kind in known])
    if not isinstance(kinds, Exception):
        return [_kind(**k.model_dump()) for k in kinds if slug(k.label) not in NO_KINDS]
    if chat.may_send:
        warn(f"The analyst proposed no usable kinds of mistake: {kinds}")
    return []


def _commoner(kinds: Sequence[Kind], wrong: pd.DataFrame, right: pd.DataFrame) -> list[str]:
    """The kinds that are commoner in failures, by Fisher's test on one trace of each problem."""
    ids = [kind["mistake_id"] for kind in kinds]
    wrong, right = (side.drop_duplicates("problem_id")["mistake_id"] for side in (wrong, right))
    if wrong.empty or right.empty:
        return []
    p = [fisher(sum(wrong == id), len(wrong), sum(right == id), len(right)) for id in ids]
    q = false_discovery_control([min(value, 1.0) for value in p])
    return [id for id, value in zip(ids, q, strict=True) if value <= FALSE_DISCOVERIES]
