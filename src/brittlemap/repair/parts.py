"""The experiment's problems: warm start, pool, diagnosis and tests, which share no group."""

import re
import zlib
from itertools import cycle, product
from math import ceil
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

COLUMNS = ["id", "question", "gold", "reference", "group"]
_TAGGED = [*COLUMNS, "skill"]
_TRAINING, _DIAGNOSIS, _TEST = MORE_STORIES[:40:2], MORE_STORIES[1:40:2], MORE_STORIES[40:]
SEEN, UNSEEN = (0, 1), (2,)  # which of a problem's three phrasings
PARTS = {
    "warm": (_TRAINING, SEEN),
    "pool": (_TRAINING, SEEN),
    "diagnosis": (_DIAGNOSIS, SEEN),
    "test": (_TEST, SEEN),
    "rephrased": (_TEST, UNSEEN),
}


def parts(recipe: Recipe, seed: int = 0) -> dict[str, pd.DataFrame]:
    """A table of problems for each of warm, pool, diagnosis, test and rephrased.

    The gap is planted: some skills, drawn by the seed, are not in the warm start and are rare in
    the pool. The other parts name them in a column `gap`, which no step of the repair may see.
    """
    sizes = {name: getattr(recipe, f"{name}_size") for name in PARTS}
    if recipe.pool:
        found = _drawn(recipe, sizes, seed)
    else:
        spare = len(SKILLS) / max(len(SKILLS) - recipe.missing_skills, 1)
        made = sizes | {name: ceil(spare * sizes[name]) + len(SKILLS) for name in ("warm", "pool")}
        found = {name: pd.DataFrame(part(name, n), columns=_TAGGED) for name, n in made.items()}
    skills = sorted(set(found["diagnosis"]["skill"]) - {""})
    if 0 < len(skills) <= recipe.missing_skills:
        raise BrittlemapError(
            f"The problems have {len(skills)} skills. Lower repair.missing_skills."
        )
    missing = Random(seed).sample(skills, recipe.missing_skills) if skills else []
    for name, table in found.items():
        gap = table["skill"].where(table["skill"].isin(missing), "")
        if name in ("warm", "pool"):
            allowed = round(recipe.rare_share * min(sizes[name], len(table))) * (name == "pool")
            table = table[(gap == "") | (gap.groupby(gap).cumcount() < allowed)]
            found[name] = table[COLUMNS][: sizes[name]].reset_index(drop=True)
        else:
            found[name] = table[COLUMNS].assign(gap=gap)
    return found


def part(name: str, size: int) -> list[dict[str, str]]:
    """Distinct word problems, evenly over skills and stories. A larger part begins with a smaller.

    Half of each skill's choices of numbers are kept for training and half for evaluation, so
    that no solution can be learnt by heart. A group is one skill in one story; in a test, whose
    stories are the sample, it is the whole story.
    """
    stories, phrasings = PARTS[name]
    rng = Random(name)
    templates = cycle(enumerate(product(stories, SKILLS)))
    rows: dict[str, dict[str, str]] = {}
    for number, (template, (story, skill)) in zip(range(size), templates, strict=False):
        for _ in range(DRAWS):
            problem = SKILLS[skill](story, rng)
            row, is_for_training = problem.row(rng.choice(phrasings)), _trains(problem.phrasings[0])
            if row["question"] not in rows and is_for_training == (stories is _TRAINING):
                break
        else:
            raise BrittlemapError(
                f"There are not {size:,} different problems in '{name}'. "
                "Lower its size, or set repair.pool."
            )
        group = story.name if stories is _TEST else f"{story.name}/{template}"
        rows[row["question"]] = row | {"id": f"{name}-{number:04}", "group": group, "skill": skill}
    return list(rows.values())


def _trains(question: str) -> bool:
    numbers = sorted(re.findall(r"\d+", question))
    return zlib.crc32(" ".join(numbers).encode()) % 101 < 50


def _drawn(recipe: Recipe, sizes: dict[str, int], seed: int) -> dict[str, pd.DataFrame]:
    """Whole groups of the user's problems go to the test, then the diagnosis, then training."""
    left = load_problems(recipe.pool, config=recipe.pool_config, split=recipe.pool_split)[_TAGGED]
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
    return found | {"warm": left[: sizes["warm"]], "pool": left[sizes["warm"] :]}
