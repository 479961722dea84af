"""What share of `select`'s examples should be replay? Needs the environment of `make repair`.

The repair experiment's model is trained with each share, and answers the diagnosis problems with
the calculator. No test problem is used.
"""

from typing import Any

from harness import main

import brittlemap as bm
from brittlemap.core.recipe import Recipe
from brittlemap.repair.parts import parts
from brittlemap.repair.recording import diagnosis, unrepaired

SHARES = (0.3, 0.65)
ASKED = 225


def replay() -> dict[str, Any]:
    recipe = Recipe()
    problems = parts(recipe)
    start, pool = unrepaired(recipe, problems, 0), problems["pool"]
    traces, asked = bm.load_traces(diagnosis(recipe, 0)), problems["diagnosis"][:ASKED]
    arms = {
        f"replay {share}": bm.select(traces, pool, recipe.size, replay=share) for share in SHARES
    }
    arms["random"] = pool.sample(recipe.size, random_state=0)
    rates = {}
    for name, examples in arms.items():
        replies = start.tuned(examples, recipe.rate, 0).solve(asked, name, calculator=True)
        graded = bm.load_traces(replies).merge(asked[["question", "gap"]])
        right, is_missing = graded["correct"], graded["gap"] != ""
        sets = {"missing": right[is_missing], "rest": right[~is_missing], "all": right}
        rates[name] = {which: round(its.mean(), 3) for which, its in sets.items()}
    return rates


if __name__ == "__main__":
    main(replay)
