"""The repair experiment: diagnose, select, fine-tune and test. Only training needs PyTorch."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import say
from brittlemap.core.recipe import Recipe
from brittlemap.core.runs import Run
from brittlemap.repair.checkpoint import Checkpoint
from brittlemap.repair.parts import parts
from brittlemap.repair.select import CONTROL, select
from brittlemap.repair.weakness import weakness_of
from brittlemap.stats.paired import difference
from brittlemap.traces.load import load_traces

NONE, RANDOM, CHOSEN = "no repair", "random data", "chosen data"
WEAK, REST, ALL = "weak", "rest", "all"
NAMES = {"n_units": "n_groups", "after": "correct_rate", "before": "against_rate"}
COLUMNS = ["part", "problems", "arm", "against", "n_problems", *NAMES.values()]
TESTS = ("test", "rephrased")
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
        run.write_json("recording/recipe.json", self.recipe.recorded())
        for name in TABLES:
            run.save(f"recording/{name}", getattr(self, name))


def recipe_of(run: Run) -> Recipe:
    if not run.study.repair:
        raise BrittlemapError(f"The study '{run.study.name}' has no [repair]. Use study='repair'.")
    return run.study.repair


def of(run: Run) -> Recording:
    """The recording that the run's study names. If it names none, the experiment is run."""
    recipe = recipe_of(run)
    if not (folder := recipe.recording):
        return _record(run, recipe, run.study.seed)
    try:
        made = Recipe.model_validate_json(Path(folder, "recipe.json").read_bytes()).recorded()
        tables = [pd.read_parquet(Path(folder, f"{name}.parquet")) for name in TABLES]
    except (OSError, ValueError) as error:
        raise BrittlemapError(f"{folder} is not a recorded experiment: {error}") from error
    for name, value in recipe.recorded().items():
        if made[name] != value:
            raise BrittlemapError(
                f"The recording was made with repair.{name}={made[name]}, not {value}. "
                "`make repair` trains with other settings."
            )
    return Recording(recipe, *tables)


def diagnosis(recipe: Recipe, seed: int) -> pd.DataFrame:
    """The replies to the diagnosis problems, from the model that is to be repaired."""
    problems = parts(recipe, seed)
    start = Checkpoint(recipe).tuned(problems["warm"], recipe.warm_rate, seed)
    return start.solve(problems["diagnosis"], NONE)


def gains(results: pd.DataFrame) -> pd.DataFrame:
    """From `Recording.graded` to what an arm gained over another, with an interval for new problems
    and new training seeds: a row for each part, set of problems and comparison."""
    rows = []
    for part, traces in results.groupby("part", sort=False):
        sets = {WEAK: traces[traces["weak"]], REST: traces[~traces["weak"]], ALL: traces}
        for name, problems in sets.items():
            if problems.empty:
                continue
            arms = dict(iter(problems.groupby("arm")))
            for arm, other in ((CHOSEN, RANDOM), (CHOSEN, NONE), (RANDOM, NONE)):
                named = {"part": part, "problems": name, "arm": arm, "against": other}
                rows.append(named | difference(arms[other], arms[arm], runs="seed"))
    return pd.DataFrame(rows).rename(columns=NAMES)[[*COLUMNS, "difference", "low", "high", "p"]]


def _record(run: Run, recipe: Recipe, seed: int) -> Recording:
    problems = parts(recipe, seed)
    if set(run["traces"]["question"]) != set(problems["diagnosis"]["question"]):
        raise BrittlemapError("The run's traces are not this recipe's. `make repair` makes them.")
    tests = pd.concat([problems[name].assign(part=name) for name in TESTS], ignore_index=True)
    weakness, _ = weakness_of(run)
    tests["weak"] = weakness.is_weak(tests)
    start = Checkpoint(recipe).tuned(problems["warm"], recipe.warm_rate, seed)
    tested, selected = [start.solve(tests, NONE).assign(arm=NONE, seed=seed)], []
    pool, size, replay = problems["pool"], recipe.size, recipe.replay
    for turn in range(seed, seed + recipe.seeds):
        examples = select(run, pool, size, replay=replay, control=True, exclude=[tests], seed=turn)
        random = examples["role"] == CONTROL
        for arm, rows in ((CHOSEN, examples[~random]), (RANDOM, examples[random])):
            name = f"{arm}, seed {turn}"
            say(name)
            tuned = start.tuned(rows, recipe.rate, turn)
            tested.append(tuned.solve(tests, name).assign(arm=arm, seed=turn))
            selected.append(rows[["id", "question", "role", "label"]].assign(arm=arm, seed=turn))
            if (arm, turn) == (CHOSEN, seed):
                repaired = tuned.solve(problems["diagnosis"], CHOSEN)
    findings = weakness.findings[["mode_id", "kind", "label", "n_problems", "correct_rate"]]
    return Recording(recipe, findings, pd.concat(selected), pd.concat(tested), repaired)
