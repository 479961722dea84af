"""The repair experiment: diagnose, select, fine-tune and test. Only training needs PyTorch."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

import pandas as pd

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import say
from brittlemap.core.recipe import Recipe
from brittlemap.core.runs import Run
from brittlemap.repair.checkpoint import Checkpoint
from brittlemap.repair.parts import parts
from brittlemap.repair.select import select
from brittlemap.repair.weakness import Weakness, weakness_of
from brittlemap.stats.paired import difference
from brittlemap.traces.load import load_traces

NONE, RANDOM, CHOSEN = "no repair", "random data", "chosen data"
MISSING, WEAK = "the missing skills", "the weak problems"
NAMES = {"n_units": "n_groups", "after": "correct_rate", "before": "against_rate"}
COLUMNS = ["calculator", "problems", "arm", "against", "n_problems", *NAMES.values()]
TESTS = ("test", "rephrased")
TABLES = ("calculated", "findings", "selected", "tested", "repaired")


@dataclass(frozen=True)
class Recording:
    """All that an experiment needed a model for. Reporting it needs neither model nor map."""

    recipe: Recipe
    calculated: pd.DataFrame  # the diagnosis problems, answered again with the calculator
    findings: pd.DataFrame  # those that chose the data, each beside the missing skill most like it
    selected: pd.DataFrame  # the training examples of each arm and seed
    tested: pd.DataFrame  # the replies of each arm and seed, with `calculator`, `part` and `weak`
    repaired: pd.DataFrame  # the first seed of the chosen arm, on the diagnosis problems

    def graded(self) -> pd.DataFrame:
        """The test replies, with `correct`."""
        design = ["arm", "seed", "calculator", "part", "weak", "gap"]
        traces = load_traces(self.tested.drop(columns=design), strict=True)
        named = self.tested[["model", "id", *design]].rename(columns={"id": "trace_id"})
        return traces.merge(named, on=["model", "trace_id"], validate="one_to_one")

    def forecast(self, run: Run) -> dict[str, float]:
        """The run's accuracy, what its account forecasts for a calculator, and what one gave."""
        traces, mended = run["traces"], run["failures"]["mended"].sum()
        return {
            "without": traces["correct"].mean(),
            "forecast": (traces["correct"].sum() + mended) / len(traces),
            "measured": load_traces(self.calculated, strict=True)["correct"].mean(),
        }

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
        raise BrittlemapError(f"{folder} is not a recording of this experiment: {error}") from error
    for name, value in recipe.recorded().items():
        if made[name] != value:
            raise BrittlemapError(
                f"The recording was made with repair.{name}={made[name]}, not {value}. "
                "`make repair` trains with other settings."
            )
    return Recording(recipe, *tables)


def unrepaired(recipe: Recipe, problems: dict[str, pd.DataFrame], seed: int) -> Checkpoint:
    """The model that is to be repaired: the recipe's, after its warm start."""
    start = Checkpoint(recipe, tuple(problems["pool"]["reference"]))
    return start.tuned(problems["warm"], recipe.warm_rate, seed)


def diagnosis(recipe: Recipe, seed: int) -> pd.DataFrame:
    """Its replies to the diagnosis problems, with no word of their skills."""
    problems = parts(recipe, seed)
    return unrepaired(recipe, problems, seed).solve(problems["diagnosis"].drop(columns="gap"), NONE)


def gains(results: pd.DataFrame) -> pd.DataFrame:
    """From `Recording.graded` to what an arm gained over another, with an interval for new problems
    and new training seeds: a row for each set of problems and comparison, with and without the
    calculator."""
    rows = []
    for calculator in (True, False):
        for name, problems in problem_sets(results[results["calculator"] == calculator]).items():
            arms = dict(iter(problems.groupby("arm")))
            for arm, against in ((CHOSEN, RANDOM), (CHOSEN, NONE), (RANDOM, NONE)):
                named = {"calculator": calculator, "problems": name, "arm": arm, "against": against}
                rows.append(named | difference(arms[against], arms[arm], runs="seed"))
    return pd.DataFrame(rows).rename(columns=NAMES)[[*COLUMNS, "difference", "low", "high", "p"]]


def problem_sets(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The sets of test replies that are reported, by name."""
    test, rephrased = (results[results["part"] == part] for part in TESTS)
    weak = MISSING if (results["gap"] != "").any() else WEAK
    sets = {weak: test[test["weak"]], "the rest": test[~test["weak"]], "all problems": test}
    sets[f"{weak}, rephrased"] = rephrased[rephrased["weak"]]
    return {name: problems for name, problems in sets.items() if len(problems)}


def _record(run: Run, recipe: Recipe, seed: int) -> Recording:
    problems = parts(recipe, seed)
    asked, pool = problems["diagnosis"].drop(columns="gap"), problems["pool"]
    if set(run["traces"]["question"]) != set(asked["question"]):
        raise BrittlemapError("The traces do not fit the [repair] settings. Use `make repair`.")
    tests = pd.concat([problems[name].assign(part=name) for name in TESTS], ignore_index=True)
    weakness, _ = weakness_of(run)
    is_planted = tests["gap"] != ""
    tests["weak"] = is_planted if is_planted.any() else weakness.is_weak(tests)
    start = unrepaired(recipe, problems, seed)
    calculated = start.solve(asked, "calculator", calculator=True)
    arms, selected = {(NONE, seed): start}, []
    for turn in range(seed, seed + recipe.seeds):
        chosen = select(run, pool, recipe.size, replay=recipe.replay, exclude=[tests], seed=turn)
        for arm, rows in ((CHOSEN, chosen), (RANDOM, pool.sample(recipe.size, random_state=turn))):
            say(f"Training on {arm}, seed {turn}")
            arms[arm, turn] = start.tuned(rows, recipe.rate, turn)
            kept = rows.reindex(columns=["id", "question", "role", "label"], fill_value="")
            selected.append(kept.assign(arm=arm, seed=turn))
    tested = []
    for (arm, turn), calculator in product(arms, (False, True)):
        say(name := f"{arm}, seed {turn}" + ", calculator" * calculator)
        replies = arms[arm, turn].solve(tests, name, calculator)
        tested.append(replies.assign(arm=arm, seed=turn, calculator=calculator))
    repaired = arms[CHOSEN, seed].solve(asked, CHOSEN)
    findings = _named(weakness, run["traces"].merge(problems["diagnosis"][["question", "gap"]]))
    return Recording(recipe, calculated, findings, pd.concat(selected), pd.concat(tested), repaired)


def _named(weakness: Weakness, traces: pd.DataFrame) -> pd.DataFrame:
    """Each finding, with the missing skill that most of its problems are of: their share of the
    finding (`precision`), and of that skill (`recall`)."""
    members = weakness.members.merge(traces[["trace_id", "gap"]])
    sizes, rows = traces["gap"].value_counts(), []
    for mode in weakness.findings["mode_id"]:
        gaps = members["gap"][members["mode_id"] == mode]
        skill = next(iter(gaps[gaps != ""].mode()), "")
        hits = (gaps == skill).sum() if skill else 0
        rows.append((skill, hits / len(gaps), hits / sizes.get(skill, 1)))
    found = weakness.findings[["mode_id", "kind", "label", "n_problems", "correct_rate"]]
    matches = pd.DataFrame(rows, columns=["gap", "precision", "recall"])
    return found.reset_index(drop=True).join(matches)
