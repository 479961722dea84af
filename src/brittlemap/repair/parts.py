"""The experiment's problems: warm start, pool, diagnosis and tests, which share no group."""

import re
import zlib
from itertools import cycle, product
from random import Random

import numpy as np
import pandas as pd

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.recipe import Recipe
from brittlemap.repair.copies import leaks
from brittlemap.repair.examples import without_notes
from brittlemap.traces.problems import load_problems
from brittlemap.wordproblems import DRAWS
from brittlemap.wordproblems.skills import SKILLS
from brittlemap.wordproblems.stories import MORE_STORIES

COLUMNS = ["id", "question", "gold", "reference", "group"]  # and no skill tag
_TRAINING, _DIAGNOSIS, _TEST = (
    [story for number, story in enumerate(MORE_STORIES) if number % 7 in places]
    for places in ((0, 3), (1, 4), (2, 5, 6))
)
SEEN, UNSEEN = (0, 1), (2,)  # which of a problem's three phrasings
PARTS = {
    "warm": (_TRAINING, SEEN),
    "pool": (_TRAINING, SEEN),
    "diagnosis": (_DIAGNOSIS, SEEN),
    "test": (_TEST, SEEN),
    "rephrased": (_TEST, UNSEEN),
}


def parts(recipe: Recipe, seed: int = 0) -> dict[str, pd.DataFrame]:
    """A table of problems for each of warm, pool, diagnosis, test and rephrased."""
    sizes = {name: getattr(recipe, f"{name}_size") for name in PARTS}
    if recipe.pool:
        return _drawn(recipe, sizes, seed)
    return {name: pd.DataFrame(part(name, size), columns=COLUMNS) for name, size in sizes.items()}


def part(name: str, size: int) -> list[dict[str, str]]:
    """Distinct word problems, evenly over skills and stories. A larger part begins with a smaller.

    Half of each skill's choices of numbers are kept for training and half for evaluation, so
    that no solution can be learnt by heart. A group is one skill in one story; in a test, whose
    stories are the sample, it is the whole story.
    """
    stories, phrasings = PARTS[name]
    rng = Random(name)
    templates = cycle(enumerate(product(stories, SKILLS.values())))
    rows: dict[str, dict[str, str]] = {}
    for number, (template, (story, pose)) in zip(range(size), templates, strict=False):
        for _ in range(DRAWS):
            problem = pose(story, rng)
            row, is_for_training = problem.row(rng.choice(phrasings)), _trains(problem.phrasings[0])
            if row["question"] not in rows and is_for_training == (stories is _TRAINING):
                break
        else:
            raise BrittlemapError(
                f"There are not {size:,} different problems in '{name}'. "
                "Lower its size, or set repair.pool."
            )
        group = story.name if stories is _TEST else f"{story.name}/{template}"
        rows[row["question"]] = {"id": f"{name}-{number:04}", **row, "group": group}
    return list(rows.values())


def _trains(question: str) -> bool:
    numbers = sorted(re.findall(r"\d+", question))
    return zlib.crc32(" ".join(numbers).encode()) % 101 < 50


def _drawn(recipe: Recipe, sizes: dict[str, int], seed: int) -> dict[str, pd.DataFrame]:
    """Whole groups of the user's problems go to the test, then the diagnosis, then training."""
    left = load_problems(recipe.pool, config=recipe.pool_config, split=recipe.pool_split)[COLUMNS]
    left = left.drop_duplicates("question").assign(
        group=left["group"].where(left["group"] != "", left["id"]),
        reference=left["reference"].map(without_notes),
    )
    order = np.random.default_rng(seed).permutation(left["group"].unique())
    left = left.set_index("group", drop=False).loc[order].reset_index(drop=True)
    found = {"rephrased": left[:0]}
    for name in ("test", "diagnosis"):
        found[name] = left[: sizes[name]]
        left = left[~left["group"].isin(found[name]["group"])]
    if len(left):
        left = left[(leaks(left, pd.concat(found.values())) == "") & (left["reference"] != "")]
    if len(left) < sizes["warm"] + recipe.size:
        raise BrittlemapError(
            f"After the test and the diagnosis, {recipe.pool} has {len(left):,} solved problems "
            f"left, and training needs {sizes['warm'] + recipe.size:,}. Lower the sizes."
        )
    return found | {"warm": left[: sizes["warm"]], "pool": left[sizes["warm"] :][: sizes["pool"]]}
