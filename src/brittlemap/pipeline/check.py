"""Did a change help, why, and what did it break? New traces beside a base's."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from scipy import sparse

from brittlemap.account.failures import failures
from brittlemap.account.points import lost_points
from brittlemap.core.draft import Draft, output_of
from brittlemap.core.endpoint import Served
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.findings import Finding, Topic
from brittlemap.core.messages import say
from brittlemap.core.runs import MANIFEST, Run
from brittlemap.core.stages import CHECK
from brittlemap.core.study import Study
from brittlemap.modes.map import ModeMap, Placement, find_modes, warn_of_unplaced
from brittlemap.modes.members import holds_table, members_table
from brittlemap.pipeline import reuse, sides
from brittlemap.pipeline.fingerprints import input_hashes
from brittlemap.report import check as page
from brittlemap.report import explorer
from brittlemap.report.cards import as_text, store
from brittlemap.report.check import summary
from brittlemap.report.table import write_csv
from brittlemap.stats.check.tables import COLUMNS, Tables, check_tables
from brittlemap.stats.judge import by_skill, judge
from brittlemap.stats.permutation import check_settings
from brittlemap.stats.solved import solved
from brittlemap.stats.units import by_plan
from brittlemap.traces.alike import load_alike
from brittlemap.traces.files import Input

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NO_MAP = (
    "The base is a run of an earlier release, which did not save its modes. They were found "
    "anew in its traces, so the findings may differ from that run's."
)
NO_ANALYST = (
    "The base has kinds of mistake that an LLM found. To follow them here, name that analyst with "
    "--analyst-model and --base-url. It will be sent the new log's traces."
)


@dataclass(frozen=True, repr=False)
class Check(Tables):
    """What `bm.check` found. Print it, or read `cards`, for the same in words.

    `changes`, `moves`, `shifts`, `tasks`, `samples`, `left_out` and `broken` are the tables that a
    check writes under those names. `findings` is check.csv, `pairs` has each shared problem's
    outcome, and `summary` is summary.json. See also `regressed`, `incomplete` and `plot()`.
    """

    base: str
    broken: pd.DataFrame
    summary: dict[str, Any]
    cards: list[Finding]

    def __repr__(self) -> str:
        return as_text(self.cards)

    @property
    def regressed(self) -> bool:
        """Is any new model shown to be worse: overall, or in a mode or task?"""
        return self.summary["regressed"]

    @property
    def incomplete(self) -> bool:
        """Is any new model compared on too little of the base for the check to pass?"""
        return self.summary["incomplete"]

    def plot(self) -> "Figure":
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
    analyst: Served | None = None,
    permutations: int = 4999,
    seed: int = 0,
    **reading: Any,
) -> Check:
    """Compare new traces with a base: overall, and in every cause, mistake, task and mode.

    `base` is a run folder, a log or a DataFrame. `new` is a log or a DataFrame, a list of them, or
    a dict of them by name. Without a run's map or `modes`, a map is fitted to the base. A served
    `analyst` sorts all the logs into the base's kinds of mistake. `reading` takes the options of
    `load_traces`. With `out`, the tables, page and explorer go there.

    Between two draws from one model, at most 5% of checks claim any change. The result has
    `changes` and other tables, `summary`, `regressed` and `incomplete`; `help` on it lists all.
    """
    names = list(map(str, new)) if isinstance(new, Mapping) else None
    given: Any = list(new.values()) if isinstance(new, Mapping) else new
    sources = [_opened(s) for s in (base, *(given if isinstance(given, list | tuple) else [given]))]
    if len(sources) < 2:
        raise BrittlemapError("A check needs at least one new log.")
    check_settings(permutations, seed)
    if out is not None:
        output_of(Run(Path(out)), "check").must_own(["check.html", "check.csv", "explorer.html"])

    logs, notes = load_alike(sources, **reading)
    traces, rejected = sides.joined(logs, sources, names, base_model)
    name = traces["model"].iloc[0]
    before, after = traces[traces["model"] == name], traces[traces["model"] != name]
    run = sources[0] if isinstance(sources[0], Run) else None
    kinds = run.notes("mistakes")["kinds"] if run and run.has("notes/mistakes.json") else []
    notes += [NO_ANALYST] if kinds and not analyst else []
    stored = run if run and modes is None and reuse.describes(run, before) else None
    found = reuse.found(traces, analyst, kinds, stored)

    mended: pd.DataFrame | None = found
    if run and run.has("map/map.json") and modes is None:
        modes, judged = ModeMap.load(run.folder), run["modes"]
        judged = judged[judged["model"] == sides.base_model(logs, base_model)].assign(model=name)
        mended = found if "mistakes" in run else None  # as when its findings were made
    else:
        if modes is None:
            say(f"Fitting a map of modes to {name}. A run folder as the base saves this step.")
            modes = find_modes(before, seed=seed, **(run.study.modes.model_dump() if run else {}))
            notes += [NO_MAP] if run else []
        ours = found[found["model"] == name]
        judged = judge(before, modes, mistakes=ours, permutations=permutations, seed=seed)
    placed = reuse.placed(modes, before, after, stored)
    warn_of_unplaced(placed[1].misfits.sum() / max(len(placed[1].misfits), 1))

    members = sparse.vstack([side.members for side in placed])
    planned = traces.assign(mended=by_plan(traces, mended)["mended"])
    marks = reuse.marks(traces, found)
    # A base with no correct trace and no failure of reasoning has no verdicts.
    every = judged.set_index("mode_id").reindex(modes.table["mode_id"]).reset_index()
    every = every.assign(**{key: modes.table[key].array for key in ("label", "kind", "is_leaf")})
    tables = check_tables(planned, members, every, marks, rejected, permutations, seed)
    failed = failures(traces, found)
    broken, account = summary.broken(tables, failed, traces), lost_points(after, found)
    facts = summary.summary(tables, traces, rejected, broken, account, notes)
    *earlier, last = (summary.cards(facts, model) for model in facts["models"])
    cards = [*(its[0] for its in earlier), *last, *(Finding(Topic.NOTE, note) for note in notes)]
    result = Check(**vars(tables), base=name, broken=broken, summary=facts, cards=cards)
    if out is not None:
        draft = Draft(Path(out), CHECK, _study(sources, permutations, seed))
        draft.save("failures", failed)
        draft.save("modes", pd.concat([judged, result.modes], ignore_index=True))
        _write(draft, result, traces, modes, placed)
        draft.commit(kind="check", inputs=input_hashes(draft.study, draft), finished=True)
    return result


def _opened(source: Any) -> Any:
    """A run, if the source is one or names its folder."""
    run = Run(Path(source)) if isinstance(source, str | os.PathLike) else source
    if not isinstance(run, Run) or not (run is source or run.has(MANIFEST)):
        return source
    if kind := run.manifest.get("kind"):
        raise BrittlemapError(f"{run.folder} holds a {kind}. Name a run folder or a log.")
    if "modes" not in run:
        raise BrittlemapError(f"The run in {run.folder} is not finished. Run it again first.")
    return run


def _study(sources: Sequence[Any], permutations: int, seed: int) -> Study:
    """A check's folder is like a run's, so that the explorer and `open_run` can read it."""
    given = (s.folder / "traces.parquet" if isinstance(s, Run) else s for s in sources)
    files = [str(Path(s).expanduser().resolve()) for s in given if isinstance(s, str | os.PathLike)]
    chosen = {
        "traces": {"files": files or ["DataFrames"]},
        "verdicts": {"permutations": permutations},
    }
    return Study.model_validate({"name": "check", "quick": True, "seed": seed, **chosen})


def _write(
    run: Run, result: Check, traces: pd.DataFrame, modes: ModeMap, placed: list[Placement]
) -> None:
    new = result.changes["model"].tolist()
    run.save("traces", traces)
    run.save("tree", modes.table)
    sentences = (side.sentences.assign(mode_id=side.leaf) for side in placed)
    run.save("sentences", pd.concat(sentences, join="inner"))
    run.save("sentence_modes", holds_table(sparse.vstack([side.holds for side in placed])))
    run.save("members", members_table(traces, sparse.vstack([side.members for side in placed])))
    run.save("by_skill", by_skill(traces))
    tables = {name: getattr(result, name) for name in (*COLUMNS, "broken")}
    tables |= {"check": tables.pop("findings"), "problems": solved(traces)}
    for name, table in tables.items():
        run.save(name, table)
        if name != "pairs":
            write_csv(run, name, table)
    run.note("traces", models=[result.base, *new])
    run.note("check", base=result.base, new=new)
    run.write_json("summary.json", result.summary)
    store(run, result.cards)
    page.write(run, result, result.summary, result.broken)
    explorer.write(run)
