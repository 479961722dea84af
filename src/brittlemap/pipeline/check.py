"""Did a change help, and what did it break? A base's map and findings, applied to new traces."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from brittlemap.core.draft import Draft, output_of
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.findings import Finding
from brittlemap.core.messages import say
from brittlemap.core.runs import Run, open_run
from brittlemap.core.spreadsheet import csv_text
from brittlemap.core.stages import CHECK
from brittlemap.core.study import Study
from brittlemap.modes.map import ModeMap, find_modes
from brittlemap.modes.members import holds_table, members_table
from brittlemap.pipeline.checking import logs
from brittlemap.pipeline.fingerprints import input_hashes
from brittlemap.report import explorer
from brittlemap.report.cards import as_text
from brittlemap.report.check.cards import cards
from brittlemap.report.check.page import page
from brittlemap.stats.check.change import WORSENED
from brittlemap.stats.check.tables import Tables, compare
from brittlemap.stats.evidence import Evidence
from brittlemap.stats.judge import FEWEST_PERMUTATIONS, by_skill, judge
from brittlemap.traces.load import Input

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Check(Tables):
    """`changes` has a row for each new model, and `findings` one for each of its findings and new
    changes. `cards` says the same in words, and so does printing the check."""

    base: str = ""
    cards: list[Finding] = field(default_factory=list)

    def __repr__(self) -> str:
        return as_text(self.cards)

    @property
    def regressed(self) -> bool:
        """Is any new model shown to be worse: overall, or in a mode or task?"""
        return WORSENED in {*self.changes["change"], *self.findings["change"]}

    def plot(self) -> Figure:
        """The change in each new model, overall and on the base's weaknesses."""
        from brittlemap.report.check.trend import plot_trend

        return plot_trend(self.changes, self.findings, self.base)


def check(
    base: Input | Run,
    new: Input | Sequence[Input] | Mapping[str, Input],
    out: str | os.PathLike[str] | None = None,
    *,
    modes: ModeMap | None = None,
    base_model: str | None = None,
    permutations: int = 4999,
    seed: int = 0,
    **reading: Any,
) -> Check:
    """Compare new traces with a base: overall, on each of its findings, and in every mode and task.

    `base` is a run folder, a log or a DataFrame. `new` is a log or a DataFrame, a list of them, or
    a dict of them by name. Without a run's map or `modes`, a map is fitted to the base. `reading`
    takes the options of `load_traces`. With `out`, the tables, report and explorer go there.

    Between two draws from one model, at most 5% of checks claim any change.
    """
    names = list(map(str, new)) if isinstance(new, Mapping) else None
    given: Any = list(new.values()) if isinstance(new, Mapping) else new
    sources = [_opened(s) for s in (base, *(given if isinstance(given, list | tuple) else [given]))]
    if len(sources) < 2:
        raise BrittlemapError("A check needs at least one new log.")
    if permutations < FEWEST_PERMUTATIONS or seed < 0:
        raise BrittlemapError(
            f"Give at least {FEWEST_PERMUTATIONS} permutations, and a seed from 0."
        )
    if out is not None:
        output_of(Run(Path(out)), "check").must_own(["check.html", "check.csv", "explorer.html"])
    run = sources[0] if isinstance(sources[0], Run) else None
    if run and run.study.traces and not reading.get("answer_kind"):
        reading["answer_kind"] = run.study.traces.answer_kind  # both sides are graded alike

    first, *others = logs.read_logs(sources, reading)
    first, notes = logs.base_traces(first, base_model, others), []
    is_old = run is not None and not (run.folder / "map").is_dir()
    if is_old:
        notes.append(
            "The base is a run of an earlier release, which kept no map. A map was fitted to its "
            "traces, so the findings may differ from that run's. Its grades are that release's: to "
            "have both sides graded alike, give its log as the base."
        )
    others = others if names else logs.as_one(others)
    traces = logs.together([first, *others], sources[: 1 + len(others)], names)
    name, *models = traces["model"].unique()
    before = traces[traces["model"] == name]
    if run and not is_old and modes is None:
        modes, judged = ModeMap.load(run.folder), run["modes"]
        judged = judged[judged["model"] == first["model"].iloc[0]].assign(model=name)
    else:
        if modes is None:
            say(f"Fitting a map to {name}. A run folder as the base would already have one.")
            settings = run.study.modes.model_dump() if run else {}
            modes = find_modes(before, seed=seed, **settings)
        judged = judge(before, modes, permutations=permutations, seed=seed)

    evidence = Evidence.of(traces, modes)
    tables = compare(evidence, judged, models, permutations, seed)
    result = Check(**vars(tables), base=name, cards=cards(tables, traces, name, notes))
    if out is not None:
        paths = [
            Path(s).expanduser().resolve() for s in sources if isinstance(s, str | os.PathLike)
        ]
        kept = [s.folder / "traces.parquet" for s in sources if isinstance(s, Run)]
        files = {"files": [str(path) for path in kept + paths] or ["DataFrames"]}
        chosen = {"traces": files, "verdicts": {"permutations": permutations}, "seed": seed}
        study = Study.model_validate({"name": "check", "quick": True, **chosen})
        draft = Draft(Path(out), CHECK, study)
        _write(draft, result, evidence, modes, judged)
        draft.commit(kind="check", inputs=input_hashes(study, draft), finished=True)
    return result


def _opened(source: Any) -> Any:
    """A run, if the source is one or names its folder."""
    path = source.folder if isinstance(source, Run) else source
    if (
        not isinstance(path, str | os.PathLike)
        or not (Run(Path(path)).folder / "manifest.json").exists()
    ):
        return source
    run = open_run(Path(path))
    if kind := run.manifest.get("kind"):
        raise BrittlemapError(f"{run.folder} holds a {kind}. Name a run folder or a log.")
    if "modes" not in run:
        raise BrittlemapError(f"The run in {run.folder} is not finished. Run it again first.")
    return run


def _write(
    run: Run, result: Check, evidence: Evidence, modes: ModeMap, judged: pd.DataFrame
) -> None:
    traces, new = evidence.traces, result.changes["model"].tolist()
    placement = modes.place(traces)
    run.save("traces", traces)
    run.save("tree", modes.table)
    run.save("sentences", placement.sentences.assign(mode_id=placement.leaf))
    run.save("sentence_modes", holds_table(placement.holds))
    run.save("members", members_table(traces, placement.members))
    run.save("modes", pd.concat([judged, result.modes], ignore_index=True))
    run.save("by_skill", by_skill(traces))
    run.save("pairs", result.pairs)
    _save_both(run, "changes", result.changes)
    _save_both(run, "check", result.findings)
    _save_both(run, "shifts", result.shifts)
    run.note("traces", models=[result.base, *new])
    run.note("check", base=result.base, new=new)
    sentences = [f"{card.headline} {card.evidence}".strip() for card in result.cards]
    run.note("findings", findings=sentences, cards=[asdict(card) for card in result.cards])
    trend = None
    if len(new) > 1:
        figure = result.plot()
        for kind in ("pdf", "png"):
            with run.writing(f"figures/trend.{kind}") as scratch:
                figure.savefig(scratch, format=kind, dpi=170)
        trend = run.path("figures/trend.png").read_bytes()
    title = f"What changed since {result.base}?"
    run.write_text("check.html", page(title, result.cards, result, trend))
    explorer.write(run)


def _save_both(run: Run, name: str, table: pd.DataFrame) -> None:
    """As Parquet for programs, and as CSV for people."""
    run.save(name, table)
    rows = table.astype(object).where(table.notna(), None).itertuples(index=False)
    run.write_text(f"{name}.csv", csv_text(list(table), rows))
