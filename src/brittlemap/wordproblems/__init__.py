"""The demo's word problems: every skill told through every story, with seeded numbers."""

from itertools import product
from random import Random

from brittlemap.wordproblems.skills import SKILLS
from brittlemap.wordproblems.stories import STORIES

DRAWS = 1000


def word_problems(per_template: int = 5, seed: int = 0) -> list[dict[str, str]]:
    """Distinct problems in a shuffled order. A template is one skill in one story."""
    rows: list[dict[str, str]] = []
    for (skill, pose), story in product(SKILLS.items(), STORIES):
        template = f"{skill}/{story.name}"
        rng = Random(f"{seed}/{template}")
        found: dict[str, dict[str, str]] = {}
        for _ in range(DRAWS):
            if len(found) == per_template:
                break
            row = pose(story, rng).row()
            found[row["question"]] = row | {"group": template, "skill": skill}
        if len(found) < per_template:
            raise ValueError(f"'{template}' has only {len(found)} different problems")
        rows += found.values()
    Random(seed).shuffle(rows)
    return [{"id": f"demo-{number:04}", **row} for number, row in enumerate(rows)]
