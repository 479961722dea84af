"""The repair experiment: diagnose, select, fine-tune and test. Only training needs PyTorch."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.files import home
from brittlemap.core.messages import say
from brittlemap.core.recipe import Recipe
from brittlemap.core.runs import Run
from brittlemap.repair import selection
from brittlemap.repair.checkpoint import Checkpoint
from brittlemap.repair.gains import CHOSEN, NONE, RANDOM, gains
from brittlemap.repair.parts import TESTS, parts
from brittlemap.repair.select import select, weakness_of
from brittlemap.report.repair import gains_table, note, plot_gains
from brittlemap.traces.load import load_traces

__all__ = [
    "Recording",
    "diagnosis",
    "gains",
    "gains_table",
    "note",
    "of",
    "parts",
    "plot_gains",
    "recipe_of",
]
TABLES = ("findings", "selected", "tested", "repaired")


@dataclass(frozen=True)
class Recording:
    """All that an experiment needed a model for. Reporting it needs neither model nor map."""

    recipe: Recipe
    findings: pd.DataFrame  # those that chose the data
    selected: pd.DataFrame  # the training examples of each arm and seed
    tested: pd.DataFrame  # the replies of each arm and seed, with `part` and `weak`
    repaired: pd.DataFrame  # the first seed of the chosen arm, on the diagnosis problems

    def graded(self) -> pd.DataFrame:
        """The test replies, with `correct`."""
        design = ["arm", "seed", "part", "weak"]
        traces = load_traces(self.tested.drop(columns=design), strict=True)
        named = self.tested[["model", "id", *design]].rename(columns={"id": "trace_id"})
        return traces.merge(named, on=["model", "trace_id"], validate="one_to_one")

    def save(self, run: Run) -> None:
        run.write_json("recording/recipe.json", self.recipe.model_dump(exclude={"recording"}))
        for name in TABLES:
            with run.writing(f"recording/{name}.parquet") as scratch:
                getattr(self, name).to_parquet(scratch, index=False, compression="zstd")

    @classmethod
    def load(cls, folder: str | Path) -> Recording:
        try:
            recipe = Recipe(**json.loads(Path(folder, "recipe.json").read_text(encoding="utf-8")))
            return cls(recipe, *(pd.read_parquet(Path(folder, f"{t}.parquet")) for t in TABLES))
        except (OSError, ValueError) as error:
            raise BrittlemapError(f"{folder} is not a recorded experiment: {error}") from error


def diagnosis(recipe: Recipe, seed: int = 0) -> pd.DataFrame:
    """The replies to the diagnosis problems, from the model that is to be repaired."""
    problems = parts(recipe, seed)
    return _solved(_start(recipe, problems, seed), problems["diagnosis"], recipe, NONE)


def recipe_of(run: Run) -> Recipe:
    if not run.study.repair:
        raise BrittlemapError(f"The study '{run.study.name}' has no [repair]. Use study='repair'.")
    return run.study.repair


def of(run: Run) -> Recording:
    """The recording that the run's study names. If it names none, the experiment is run."""
    if not (recipe := recipe_of(run)).recording:
        return _record(run, recipe, run.study.seed)
    recording = Recording.load(recipe.recording)
    for name, value in recording.recipe.model_dump(exclude={"recording"}).items():
        if getattr(recipe, name) != value:
            raise BrittlemapError(
                f"The recording was made with repair.{name}={value}, not {getattr(recipe, name)}. "
                "`make repair` trains with other settings."
            )
    return recording


def _record(run: Run, recipe: Recipe, seed: int) -> Recording:
    problems = parts(recipe, seed)
    if set(run["traces"]["question"]) != set(problems["diagnosis"]["question"]):
        raise BrittlemapError("The run's traces are not this recipe's. `make repair` makes them.")
    tests = pd.concat([problems[name].assign(part=name) for name in TESTS], ignore_index=True)
    weakness, _ = weakness_of(run)
    tests["weak"] = selection.weak(weakness, tests)
    start = _start(recipe, problems, seed)
    tested, selected = [_solved(start, tests, recipe, NONE).assign(arm=NONE, seed=seed)], []
    for turn in range(seed, seed + recipe.seeds):
        examples = select(
            run,
            problems["pool"],
            recipe.size,
            replay=recipe.replay,
            control=True,
            exclude=[tests],
            seed=turn,
        )
        random = examples["role"] == selection.CONTROL
        for arm, rows in ((CHOSEN, examples[~random]), (RANDOM, examples[random])):
            say(name := f"{arm}, seed {turn}")
            tuned = _tuned(start, rows, recipe, recipe.rate, turn)
            tested.append(_solved(tuned, tests, recipe, name).assign(arm=arm, seed=turn))
            selected.append(rows[["id", "question", "role", "label"]].assign(arm=arm, seed=turn))
            if (arm, turn) == (CHOSEN, seed):
                repaired = _solved(tuned, problems["diagnosis"], recipe, CHOSEN)
    findings = weakness.findings[["mode_id", "kind", "label", "n_problems", "correct_rate"]]
    return Recording(recipe, findings, pd.concat(selected), pd.concat(tested), repaired)


def _start(recipe: Recipe, problems: dict[str, pd.DataFrame], seed: int) -> Checkpoint:
    model = Checkpoint(recipe.model, home() / "cache" / "repair")
    if not recipe.warm_size:
        return model
    return _tuned(model, problems["warm"], recipe, recipe.warm_rate, seed)


def _tuned(
    start: Checkpoint, examples: pd.DataFrame, recipe: Recipe, rate: float, seed: int
) -> Checkpoint:
    rows = examples.to_dict("records")
    return start.tuned(rows, rate=rate, rank=recipe.rank, batch_size=recipe.batch_size, seed=seed)


def _solved(model: Checkpoint, problems: pd.DataFrame, recipe: Recipe, name: str) -> pd.DataFrame:
    replies = pd.DataFrame(model.solve(problems.to_dict("records"), recipe.max_tokens))
    return replies.assign(model=f"{Path(recipe.model).name} ({name})")
