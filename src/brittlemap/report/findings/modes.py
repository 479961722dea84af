"""A card for each of the first findings that say something, in the order that `stats` gives."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import pandas as pd

from brittlemap.account.mistakes import mistakes_of
from brittlemap.core.columns import KEY, Cause
from brittlemap.core.findings import Finding, Topic
from brittlemap.core.phrasing import clipped
from brittlemap.core.runs import Run
from brittlemap.modes.labels import COVERS
from brittlemap.report.words import card
from brittlemap.stats.findings import findings, is_supported, says_little
from brittlemap.stats.units import by_plan

SHOWN = 3  # cards of brittle problems, and of brittle steps; Table 3 has them all
FEW_MODELS = 3  # up to so many, a card gives each one's rate; past it, their mean
QUOTES, USUAL, LONGEST = 2, 90, 200  # a card's quotations, and their characters


class Cards:
    """Makes the cards of a run's modes. They quote the failures on which the modes were judged."""

    def __init__(self, run: Run) -> None:
        self.run, self.power = run, run.notes("analysis")["power"]
        self.mended = {model: its.get("mended", 0) for model, its in self.power.items()}

    def of(self, kind: str, row: Any, topic: Topic | None = None, **facts: Any) -> Finding:
        mended = self.mended.get(row.model, sum(self.mended.values()))
        return card(
            topic or (Topic.PROBLEM if row.kind == "problem" else Topic.TRACE),
            kind,
            {"row": row, "mended": mended, "is_supported": is_supported(row), **facts},
            examples=self._quotes(row),
            model=row.model,
            mode_id=row.mode_id,
            verdict="brittle",
            rate=row.correct_rate,
            baseline=row.baseline,
            failure_share=row.failure_share,
        )

    def _quotes(self, row: Any) -> list[str]:
        """Of the mode's failures, each of a problem of its own: the question, or the sentence."""
        failed = self._failed if row.model is None else self._failed.query("model == @row.model")
        if row.kind == "problem":
            members = self.run["members"]
            found = failed.merge(members.loc[members["mode_id"] == row.mode_id, KEY])
            found = found.assign(text=found["question"], fit=0)
        else:
            holds = self.run["sentence_modes"]
            rows = holds["sentence"][holds["mode_id"] == row.mode_id]
            # An operation is named after what most of its sentences do, so those come first.
            also = holds[holds["sentence"].isin(rows)]
            is_usual = also.groupby("mode_id").transform("size") >= COVERS * len(rows)
            fit = is_usual.groupby(also["sentence"]).sum()[rows] * (row.kind == "operation")
            own = self.run["sentences"].iloc[rows][[*KEY, "text"]]
            found = failed.merge(own.assign(fit=-fit.to_numpy()))
        found = found.assign(odd=(found["text"].str.len() - USUAL).abs())
        texts = found.sort_values(["fit", "odd", "text"]).drop_duplicates("problem_id")["text"]
        return [clipped(text, LONGEST) for text in texts.unique()[:QUOTES]]

    @cached_property
    def _failed(self) -> pd.DataFrame:
        found = mistakes_of(self.run) if any(self.mended.values()) else None
        traces = by_plan(self.run["traces"], found)
        return traces.loc[traces["cause"] == Cause.REASONING, [*KEY, "problem_id", "question"]]


def cards(run: Run) -> Iterator[Finding]:
    make, modes = Cards(run), run["modes"]
    listed, power = findings(modes), make.power
    found = [*_shared(make)] or [*_each_alone(make, listed, modes)]
    yield from found
    rest = listed[~listed["mode_id"].isin([each.mode_id for each in found])]
    if len(rest):
        reasons = says_little(rest).mask(rest["verdict"] == "robust", "robust")
        yield card(Topic.NOTE, "more", {"reasons": reasons.value_counts()})

    quiet = [model for model in power if model not in set(listed["model"])]
    facts = {"power": power, "others_have_findings": len(quiet) < len(power)}
    facts["together"] = any(each.kind == "shared" for each in found)
    tested = [model for model in quiet if not power[model]["limit"]]
    if len(tested) >= FEW_MODELS:
        yield card(Topic.NOTE, "quiet", {"models": tested, **facts})
        quiet = [model for model in quiet if model not in tested]
    for model in quiet:
        yield card(Topic.NOTE, "quiet", {"models": [model], **facts}, model=model)


def _shared(make: Cards) -> Iterator[Finding]:
    """Many models are reported by the weaknesses that they share, if there are any."""
    if len(make.power) > FEW_MODELS and "weaknesses" in make.run:
        for row in first(make.run["weaknesses"].query("scope == 'shared'").assign(model=None)):
            yield make.of("shared", row, models=len(make.power))


def _each_alone(make: Cards, listed: pd.DataFrame, modes: pd.DataFrame) -> Iterator[Finding]:
    for row in first(listed.query("verdict == 'brittle'").drop_duplicates("rank")):
        same = modes[modes["mode_id"] == row.mode_id]
        others = same[(same["model"] != row.model) & (same["n_problems"] > 0)]
        yield make.of(
            "mode",
            row,
            models=len(same),
            alike=(same["verdict"] == "brittle").sum(),
            others=list(others.itertuples()) if len(same) <= FEW_MODELS else [],
            left_out=sum(make.power[row.model]["left_out"].values()),
        )


def first(found: pd.DataFrame) -> Iterator[Any]:
    """The findings that earn a card, and that there is room for."""
    found = found[says_little(found) == ""]
    found = found.assign(**{name: found.get(name) for name in ("failure_share", "correct_share")})
    return found.groupby(found["kind"] == "problem").head(SHOWN).itertuples()
