"""The mistakes of each failure, from four sources that each say how they know."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from brittlemap.account import answers, habits
from brittlemap.account.catalogue import CATALOGUE, SLIP
from brittlemap.account.chance import fisher
from brittlemap.core.cases import Case
from brittlemap.core.columns import KEY, Cause
from brittlemap.core.endpoint import Served
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.frames import checked, for_loops
from brittlemap.core.runs import Run
from brittlemap.diagnosis.checked import check
from brittlemap.grading.causes import with_causes

LIFT = 1.5  # under so many times chance, a pattern is mostly coincidence even if it is real
COMPARED = 500  # correct traces of a model, whose habits stand for all
AFTER_ANALYST = "no_working"  # from here on in the catalogue, an LLM's kind says more
_TYPES = {"mistake_id": str, "step": "Int64", "evidence": str, "p": float}
_TYPES |= dict.fromkeys(["times_chance", "failure_share", "correct_share"], float)
COLUMNS = [*KEY, "mistake_id", "label", "source", "step", "evidence", "reported", "primary"]
COLUMNS += ["mended", "times_chance", "failure_share", "correct_share", "remedy", "advice"]


def mistakes(
    traces: pd.DataFrame,
    analyst: Served | None = None,
    kinds: Sequence[str | Mapping[str, Any]] | None = None,
) -> pd.DataFrame:
    """A row for each reasoning failure and each mistake that it shows.

    `step` (from 0) and `evidence` say where. A mistake is `reported` if it is proved, or commoner
    than chance after correction: see `times_chance`, or `failure_share` beside `correct_share`. A
    failure's `primary` mistake is the reported one under which `lost_points` counts it. `mended` is
    true if redoing the stated arithmetic exactly gives the gold answer.

    With no `analyst` this needs no model and no network. A served model also sorts the failures
    into kinds that it proposes, and into any `kinds` that you give in plain words. It returns them
    in `attrs["kinds"]`, which you can pass as `kinds` to sort another log alike.
    """
    if kinds and analyst is None:
        raise BrittlemapError("It takes an LLM to sort failures into kinds: name an `analyst`.")
    traces = with_causes(checked(traces, "correct"))
    ordered = for_loops(traces.sort_values(["problem_id", *KEY]))  # no test depends on the order
    failed = ordered[ordered["cause"] == Cause.REASONING]
    proved = _table(_proved(failed)).assign(reported=True)
    tested = [_tested(_answers(ordered, failed), 0.04), _tested(_habits(ordered, failed), 0.01)]
    found = pd.concat([proved, *tested], ignore_index=True)
    bare = found[found["mistake_id"] == "no_working"]  # proved, if the prompt asked for working
    asked = traces.get("prompt", traces["question"])[bare["row"]].map(habits.is_asked_to_work)
    found.loc[bare.index[asked.to_numpy(bool)], "reported"] = True
    found = found.join(CATALOGUE, on="mistake_id")
    found["rank"] = CATALOGUE.index.get_indexer(found["mistake_id"])
    saved: list[dict[str, Any]] = []
    if analyst is not None:
        sorted_, saved = _sorted(traces, analyst, kinds)
        found = pd.concat([found, sorted_])
    found = found.sort_values(["row", "rank"], ignore_index=True).join(traces[KEY], on="row")
    found["reported"] = reported = found["reported"].astype(bool)
    found["primary"] = reported & (reported.groupby(found["row"]).cumsum() == 1)
    found["mended"] = found["row"].isin(found["row"][found["mistake_id"] == SLIP])
    found = found[COLUMNS]
    found.attrs = {"kinds": saved}
    return found


def mistakes_of(run: Run) -> pd.DataFrame:
    """A run's mistakes. A folder that an earlier release wrote has none stored."""
    return run["mistakes"] if "mistakes" in run else mistakes(run["traces"])


def _table(rows: Iterator[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(list(rows), columns=["row", *_TYPES]).astype({"row": int} | _TYPES)


def _tested(tests: Iterator[list[dict[str, Any]]], alpha: float) -> pd.DataFrame:
    """The rows of some tests, which share the risk `alpha` of a false report (Bonferroni)."""
    rows = list(tests)
    table = _table(row for test in rows for row in test)
    table["reported"] = (table["p"] * len(rows) <= alpha) & (table["times_chance"] >= LIFT)
    best = table.sort_values(["reported", "p"], ascending=[False, True], kind="stable")
    return best.drop_duplicates(["row", "mistake_id"])


def _proved(failed: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for row in failed.itertuples():
        found = check(Case(row.question, list(row.steps), row.answer, row.gold))
        if first := next(iter(found.slips), None):
            unmended = "false_algebra" if first.kind == "algebra" else "false_calculation"
            name = SLIP if found.mended else unmended
            yield dict(row=row.Index, mistake_id=name, step=first.step, evidence=first.evidence)  # noqa: C408


def _answers(traces: pd.DataFrame, failed: pd.DataFrame) -> Iterator[list[dict[str, Any]]]:
    """The rows of each test."""
    for name, evidence, p, times_chance in answers.patterns(traces, failed):
        test = {"mistake_id": name, "p": p, "times_chance": times_chance}
        yield [{"row": row, "evidence": text, **test} for row, text in evidence.items()]


def _habits(traces: pd.DataFrame, failed: pd.DataFrame) -> Iterator[list[dict[str, Any]]]:
    """The rows of each test: is a habit commoner in a model's failures than in its successes?"""
    for model, own in failed.groupby("model"):
        right = traces[(traces["model"] == model) & traces["correct"]]
        right = habits.habits(right.drop_duplicates("problem_id").head(COMPARED))
        found = [(row.Index, *one) for row in own.itertuples() for one in habits.shown(row)]
        tested = own.drop_duplicates("problem_id").index
        for habit in habits.HABITS:
            rows = [one for one in found if one[1] == habit]
            hits, usual = int(tested.isin([one[0] for one in rows]).sum()), int(right[habit].sum())
            test = {"mistake_id": habit, "p": fisher(hits, len(tested), usual, len(right))}
            test |= {"failure_share": len(rows) / len(own), "correct_share": right[habit].mean()}
            test["times_chance"] = hits / len(tested) * len(right) / max(usual, 1)
            yield [{"row": row, "step": at, "evidence": text, **test} for row, _, at, text in rows]


def _sorted(
    traces: pd.DataFrame, analyst: Served, kinds: Sequence[str | Mapping[str, Any]] | None
) -> tuple[pd.DataFrame, list[dict[str, Any]]]:
    from brittlemap.account.kinds import sorted_by_analyst

    rows, saved = sorted_by_analyst(traces, analyst, kinds)
    names = ["mistake_id", "remedy", "advice", "false_alarms", "asked_correct"]
    facts = pd.DataFrame(saved, columns=names).astype(dict.fromkeys(names[3:], float))
    facts["correct_share"] = facts["false_alarms"] / facts["asked_correct"]
    rows = rows.merge(facts, how="left", on="mistake_id")
    rows = rows.merge(traces[KEY].reset_index(names="row")).drop(columns=KEY)
    rank = CATALOGUE.index.get_loc(AFTER_ANALYST) - 0.5
    return rows.assign(source="analyst", rank=rank), saved
