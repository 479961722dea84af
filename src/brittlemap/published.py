"""The figures that the paper published (Parupudi, arXiv 2510.08595). No run here produced them."""

from brittlemap.core import cases

CORRECT, FAILED = 849, 151
DATA = "GSM8K training set"
MODELS = {
    "generator": "gpt-3.5-turbo-1106",
    "analyst": "gpt-4o-mini",
    "embedder": "text-embedding-3-large",
    "labeller": "gpt-4o-mini",
}
SET_UP = "gpt-3.5-turbo-1106 on 1,000 GSM8K training problems"

CATEGORIES = {
    cases.REASONING: 75,
    cases.CALCULATION: 50,
    cases.MISINTERPRETATION: 17,
    cases.INVENTION: 4,
    cases.UNCATEGORIZED: 5,
}

# cluster, correct sentences (from its percentage), sentences, label
CLUSTERS = (
    (172, 26, 26, "Calculating total cost of items"),
    (47, 22, 22, "Sequential Calculation Steps"),
    (171, 58, 61, "Calculating total costs or profits"),
    (80, 6, 13, "Calculating current ages and differences"),
    (14, 6, 13, "Calculating net effects and time"),
    (93, 3, 11, "Substituting and simplifying equations"),
    (60, 3, 11, "Calculate and round time or quantity"),
    (11, 0, 11, "Calculating combinations with restrictions"),
)
