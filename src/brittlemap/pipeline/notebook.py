"""The first and last calls of a stage's notebook, whether papermill runs it or a person does."""

import difflib
import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path

import pandas as pd

from brittlemap.account.failures import failures
from brittlemap.account.points import lost_points
from brittlemap.core import sources, stages
from brittlemap.core.draft import Draft, amend, output_of
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.files import home, sha256
from brittlemap.core.messages import say
from brittlemap.core.runs import Run
from brittlemap.core.stages import Stage
from brittlemap.core.study import Study, load_study
from brittlemap.modes.map import ModeMap
from brittlemap.modes.members import holds_table
from brittlemap.modes.sentences import in_fixed_order
from brittlemap.pipeline import fingerprints, kernel, runner
from brittlemap.report.table import write_csv
from brittlemap.traces.published import published_accuracy

REJECTED = "file line reason kind model trace_id problem_id question answer gold"
# The map last saved here, by its file's hash. It remembers where its traces lie.
_fitted: dict[str, ModeMap] = {}


class NotebookRun(Draft):
    """A run folder, as a notebook writes to it. Nothing in the folder changes before `done`."""

    def __init__(self, run: Run, stage: Stage, study: Study, changes: Mapping[str, object]) -> None:
        super().__init__(run.folder, stage, study.changed(changes))
        self._instead_of = {key: study.value(key) for key in changes}
        self._is_done = False

    def writing(self, name: str) -> AbstractContextManager[Path]:  # type: ignore[override]
        """After `done`, a new file of the user's is written at once. A stage's file waits again."""
        if self._is_done and name not in stages.listed(self.manifest):
            return Run(self.folder).writing(name)
        if self._is_done and not self.output.written():
            say("What is saved now reaches the folder at the next run.done().")
        return super().writing(name)

    def save_traces(self, traces: pd.DataFrame) -> pd.DataFrame:
        """Keep the result of `load_traces`, sorted so that nothing depends on their order."""
        rejected = pd.DataFrame(traces.attrs.get("rejected"), columns=REJECTED.split())
        models = traces.groupby("problem_id")["model"].nunique()
        self.save("traces", ordered := in_fixed_order(traces))
        self.save("rejected", rejected)
        write_csv(self, "rejected", rejected)
        self.note(
            "traces",
            models=sorted(set(traces["model"])),
            common_problems=int((models == traces["model"].nunique()).sum()),
            published_accuracy=published_accuracy(self.study),
            had_references=bool((traces["reference"] != "").all()) or sources.have_gsm8k(),
            reading=traces.attrs.get("reading", []),
        )
        return ordered

    def save_mistakes(self, traces: pd.DataFrame, found: pd.DataFrame) -> None:
        """Keep the result of `mistakes`, every failure, and the account of each task."""
        self.save("mistakes", found)
        self.note("mistakes", kinds=found.attrs.get("kinds", []))
        self.save("failures", failed := failures(traces, found))
        write_csv(self, "failures", failed)
        self.save("account_by_skill", lost_points(traces, found, by_skill=True))

    def save_modes(self, modes: ModeMap, traces: pd.DataFrame, sentences: pd.DataFrame) -> None:
        """Keep a map, and which of its modes hold each sentence and each trace."""
        placement = modes.place(traces)
        self.save("map", modes)
        self.save("tree", modes.table)
        self.save("sentences", sentences.assign(mode_id=placement.leaf))
        self.save("sentence_modes", holds_table(placement.holds))
        self.save("members", modes.apply(traces))
        self.note("modes", unplaced=placement.unplaced)
        _fitted.clear()
        _fitted[sha256(self.path("map/map.json"))] = modes

    def load_modes(self) -> ModeMap:
        """The folder's map."""
        stored = self.path("map/map.json")
        return _fitted.pop(sha256(stored), None) or ModeMap.load(stored.parent)

    def done(self) -> None:
        """Put what was saved in the folder. By hand, this also remakes the reports."""
        facts = {"libraries": fingerprints.library_versions()}
        if self.stage is stages.GENERATE:
            facts["inputs"] = fingerprints.input_hashes(self.study, self)
        by_hand = not kernel.REQUEST  # and then perhaps only some cells have run
        self.commit(add=by_hand or self._is_done, record={"instead_of": self._instead_of}, **facts)
        self._is_done = True
        if by_hand:
            _report(Run(self.folder))


def start(
    study: str | Path = "",
    out: str | Path = "",
    stage: str = "",
    settings: Mapping[str, object] | None = None,
) -> NotebookRun:
    """Open a run folder for a stage's notebook to write to. It changes only at `run.done()`.

    `run.study` has the settings that the folder's results were made with. `settings` changes this
    stage's, by their dotted names; None stands for the study's own value.
    """
    pd.set_option("display.html.use_mathjax", False)  # a "$" in a table is a dollar sign
    settings = settings or {}
    _check_parameters(["study", "out", *(key.rpartition(".")[2] for key in settings)])
    known = {each.name: each for each in stages.NOTEBOOKS}
    if stage not in known:
        raise BrittlemapError(f"Name the notebook's `stage`, one of: {', '.join(known)}.")
    if kernel.REQUEST:
        run = Run(kernel.REQUEST["out"])
        chosen = run.study.changed(kernel.REQUEST["endpoints"])
    else:
        run = Run(out or home() / "runs" / load_study(study or "gsm8k").name)
        chosen = _by_hand(study, run, known[stage])
    changes = {key: value for key, value in settings.items() if value is not None}
    if settled := {key.partition(".")[0] for key in changes} & _settled(known[stage]):
        raise BrittlemapError(
            f"An earlier stage used '{min(settled)}', so {stage} cannot change it."
        )
    started = NotebookRun(run, known[stage], chosen, changes)
    if settings and not kernel.REQUEST:
        say(f"In force: {', '.join(f'{key} = {started.study.value(key)}' for key in settings)}.")
    return started


def _by_hand(study: str | Path, run: Run, stage: Stage) -> Study:
    """The folder's own settings. A study that is named brings those of this stage."""
    output_of(run)
    if not run.manifest["settings"] or (study and stage is stages.GENERATE):
        return load_study(study or "gsm8k")
    chosen = run.study.changed(run.manifest["stages"].get(stage.name, {}).get("instead_of", {}))
    if study:
        if (named := load_study(study)).name != chosen.name:
            raise BrittlemapError(
                f"{run.folder} holds the study '{chosen.name}', not '{named.name}'. Leave `study` "
                "empty to use the folder's own, or start from 01_generate."
            )
        chosen = chosen.changed(named.model_dump(include=set(stage.settings) - _settled(stage)))
    if stage is stages.CLUSTER:
        return chosen.changed({"quick": False})
    if chosen.quick and stage in (stages.ANALYZE, stages.VALIDATE):
        raise BrittlemapError(
            f"{run.folder} is a quick run, with no clusters. Run 03_cluster first."
        )
    if stages.CLUSTER in stage.earlier and not run.has("map/map.json"):
        raise BrittlemapError(
            f"{run.folder} has no map of its present traces. Run 03_cluster first."
        )
    return chosen


def _report(run: Run) -> None:
    """Remake the reports if they can be made, and say what is still to run."""
    done = stages.fresh(run.manifest)
    wanted = [stage for stage in stages.STAGES if fingerprints.applies(stage, run.study, run)]
    if stages.ANALYZE.name in done:
        for report in (stage for stage in wanted if stage.module):
            runner.write_report(report, run)
        say("The folder's findings, explorer.html and other reports are up to date.")
    if missing := [stage.name for stage in wanted if not stage.module and stage.name not in done]:
        say(f"Still to run, as their results are missing or stale: {', '.join(missing)}.")
    else:
        amend(run, finished=True, models=run.provenance())


def _settled(stage: Stage) -> set[str]:
    """The settings that earlier stages have used."""
    return {name for earlier in stage.earlier for name in earlier.settings}


def _check_parameters(parameters: list[str]) -> None:
    """Papermill only warns of a misspelt parameter, and would go on with the default."""
    from IPython import get_ipython

    shell = get_ipython()
    injected = [c for c in (shell.user_ns["In"] if shell else []) if c.startswith("# Parameters\n")]
    given = re.findall(r"(?m)^(\w+) = ", "".join(injected[-1:]))
    for name in sorted(set(given) - set(parameters)):
        close = difflib.get_close_matches(name, parameters, n=1)
        hint = f"Did you mean '{close[0]}'?" if close else "Other settings go in the study file."
        raise BrittlemapError(
            f"Unknown parameter '{name}': this notebook takes {', '.join(parameters)}. {hint}"
        )
