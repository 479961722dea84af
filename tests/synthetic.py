"""Small made-up traces, in which the model fails when it takes a percentage."""

import random

HOSTILE = "</script><img src=x onerror=alert(1)> =SUM(A1) #panic() $\\bad{ 100% & <b>"
NAMES = ["Ada", "Ben", "Cleo", "Dev", "Eli", "Fay", "Gus", "Hana"]
THINGS = [
    "beads",
    "stamps",
    "shells",
    "nails",
    "plums",
    "tiles",
    "corks",
    "kites",
    "reeds",
    "coins",
]
OPERATIONS = {
    "add": (
        "gets {k} more",
        "Adding the new {t} gives a total of {a} + {k} = {r}.",
        lambda a, k: a + k,
    ),
    "subtract": ("loses {k}", "The remaining {t} are {a} - {k} = {r}.", lambda a, k: a - k),
    "multiply": (
        "fills {k} such boxes",
        "Each box has as many {t}, so {a} * {k} = {r}.",
        lambda a, k: a * k,
    ),
    "divide": (
        "shares them {k} ways",
        "Split equally, the {t} come to {a} / {k} = {r}.",
        lambda a, k: a / k,
    ),
    "percent": (
        "keeps {k}%",
        "We take {k}% of {a} {t}, and {a} * {k}% = {r}.",
        lambda a, k: a * k / 100,
    ),
}


def traces(problems=120, models=("alpha", "beta"), weak="percent", seed=0):
    rng = random.Random(seed)
    rows = []
    for number in range(problems):
        name, things = rng.choice(NAMES), rng.choice(THINGS)
        start = 200 * (number + 1)
        plan = [
            (operation, rng.choice([2, 4, 5, 10])) for operation in rng.sample(list(OPERATIONS), 2)
        ]
        story = " and then ".join(OPERATIONS[operation][0].format(k=k) for operation, k in plan)
        question = f"{name} has {start} {things}, {story}. How many are there?"
        opening = f"{name} starts with {start} {things}."
        if number % 40 == 0:
            question, opening = f"{question} {HOSTILE}", f"{HOSTILE} {opening}"
        reference, gold = solve(start, things, plan, None)
        for model in models:
            uses = [operation for operation, _ in plan]
            fails = rng.random() < (0.7 if weak in uses else 0.08)
            steps, answer = solve(
                start, things, plan, (weak if weak in uses else uses[0]) if fails else None
            )
            if fails:  # and the answer is miscopied, so that a calculator would not mend the trace
                answer = f"{float(answer) + 13:.10g}"
            rows.append(
                {
                    "id": f"p{number}",
                    "model": model,
                    "question": question,
                    "steps": [opening, *steps],
                    "answer": answer,
                    "gold": gold,
                    "reference": "\n".join(reference),
                    "skill": plan[0][0],
                }
            )
    return rows


def solve(value, things, plan, slip):
    steps = []
    for operation, k in plan:
        _, sentence, apply = OPERATIONS[operation]
        result = apply(value, k) + (700 if operation == slip else 0)
        steps.append(sentence.format(t=things, a=f"{value:.10g}", k=k, r=f"{result:.10g}"))
        value = result
    return steps, f"{value:.10g}"
