"""Whether a pattern among a task's wrong answers is commoner than chance.

A relation is counted on the real answers, and on decoys that stand for chance in two ways:

- *dealt*: the wrong answers of the problems whose golds are nearest, but not the same, and
- *nearby*: the real error made up to three times larger or smaller, and as round as it was.

Dealing alone would flatter an exact coincidence, such as "double the gold", since wrong answers
lie near their own gold. A relation must beat both, unless nearness is all that it claims.
"""

import random
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil, comb, inf

import numpy as np
from scipy import special

from brittlemap.account.relations import Answer, Context, relations

DECOYS = 19  # of each kind, for each failure
NEARNESS = {"rounding", "close", "off_by_one", "one_character"}
DIRECTION = {"too_low", "too_high"}


@dataclass(frozen=True)
class Failure:
    answer: Answer
    gold: Answer
    context: Context


@dataclass(frozen=True)
class Tally:
    """A pattern in some failures: how many show it, and each one's chance under every null."""

    hits: int
    chances: Sequence[Sequence[float]]

    @property
    def p(self) -> float:
        return max(_at_least(self.hits, chances) for chances in self.chances)

    @property
    def times_chance(self) -> float:
        return self.hits / max(*map(sum, self.chances), 1e-9)

    def __add__(self, other: "Tally") -> "Tally":
        pairs = zip(self.chances, other.chances, strict=False)
        return Tally(self.hits + other.hits, [[*ours, *theirs] for ours, theirs in pairs])


def tallies(failures: Sequence[Failure]) -> dict[str, Tally]:
    """For each relation that the failures or their decoys show. No two are of one problem."""
    failures = sorted(failures, key=_gold)
    golds = [_gold(failure) for failure in failures]
    draw = random.Random(0)
    real = [set(relations(f.answer, f.gold, f.context)) for f in failures]
    dealt, nearby, anywhere = [], [], []
    for at, failure in enumerate(failures):
        start, end = bisect_left(golds, golds[at]), bisect_right(golds, golds[at])
        reach = max(DECOYS, 2 * (end - start))  # or failures of one gold would share their decoys
        alike = failures[max(start - reach, 0) : start] + failures[end : end + reach]
        alike = draw.sample(alike, min(DECOYS, len(alike)))
        dealt.append(_shares(failure, real[at], [(one.answer, one.gold) for one in alike]))
        nearby.append(_shares(failure, real[at], list(_nearby(failure, draw))))
        anyone = draw.sample(failures, min(DECOYS, len(failures)))
        anywhere.append(_shares(failure, real[at], [(one.answer, one.gold) for one in anyone]))
    halves = [dict.fromkeys(DIRECTION, 0.5 * bool(its & DIRECTION)) for its in real]
    found = {}
    for name in sorted(set().union(*dealt, *nearby)):
        nulls = (
            [anywhere, halves] if name in DIRECTION else [dealt, nearby][: 2 - (name in NEARNESS)]
        )
        chances = [[its[name] for its in null if its.get(name)] for null in nulls]
        found[name] = Tally(sum(name in its for its in real), chances)
    return found


def _gold(failure: Failure) -> tuple[float, str]:
    gold = failure.gold
    return (inf, gold.text) if gold.value is None else (gold.value, "")


def _shares(failure: Failure, real: set[str], decoys: list[tuple[Answer, Answer]]) -> dict:
    """The share of the real answer and its decoys that show each relation. A decoy is an answer
    and a gold: going too far is a fact about the gold, so it is tried on the decoy's."""
    answer, gold, context = failure.answer, failure.gold, failure.context
    if answer.value is None and not decoys:  # a text has no neighbours
        return {}
    counts, tried = Counter(real), 1
    for other, other_gold in decoys:
        if other.text != gold.text and (other.value is None or other.value != gold.value):
            tried += 1
            counts.update(set(relations(other, gold, context)) - {"step_too_far"})
            if answer.value in context.reached and other_gold.value in context.reached:
                counts.update({"step_too_far"} & set(relations(answer, other_gold, context)))
    return {name: count / tried for name, count in counts.items()}


def _nearby(failure: Failure, draw: random.Random) -> Iterator[tuple[Answer, Answer]]:
    a, g = failure.answer.value, failure.gold.value
    if a is None or g is None:
        return
    for _ in range(DECOYS):
        error = (a - g) * 3 ** draw.uniform(-1, 1)
        if a * g > 0:  # on the scale of ratios, so that the sign stays
            error = g * (a / g) ** 3 ** draw.uniform(-1, 1) - g if 0.01 < a / g < 100 else error
        yield _as_round(g + error, failure.answer, a), _as_round(a - error, failure.gold, g)


def _as_round(value: float, like: Answer, its: float) -> Answer:
    unit = next((unit for unit in (1000, 100, 10, 5) if its and its % unit == 0), 0)
    value = float(round(value / unit) * unit) if unit else round(value, like.places)
    return Answer(repr(value), value, like.places)


def _at_least(hits: int, chances: Sequence[float]) -> float:
    """The probability that so many of these independent chances come up."""
    below = np.eye(1, hits + 1)[0]  # the probabilities of 0, 1, ... and at last of `hits` or more
    for chance in chances:
        moved = below[:-1] * chance
        below[:-1] -= moved
        below[1:] += moved
    return float(below[-1])


def favourite(wrong: Sequence[tuple[str, str]], golds: Sequence[str]) -> tuple[str, float, float]:
    """The answer that is most often given wrongly, its p-value and its rate over chance.

    `wrong` has each failure's answer and gold; `golds` those of all problems. It must beat the
    runner-up, which needs no correction for choosing it (Gutmann and Maymin, 1987), and be given
    more often than it is right.
    """
    given, right = Counter(answer for answer, _ in wrong), Counter(golds)
    rooms = {one: len(golds) - right[one] for one in (*given, *right)}
    rates = {one: given[one] / room for one, room in rooms.items() if room}
    if len(rates) < 2:
        return "", 1.0, 1.0
    top, second = sorted(rates, key=lambda one: (-rates[one], -rooms[one], one))[:2]
    missed = sum(gold == top for _, gold in wrong)
    share = rooms[top] / (rooms[top] + rooms[second])
    beats_second = 2 * _binomial(given[top], given[top] + given[second], share)
    p = max(beats_second, _binomial(given[top], given[top] + missed, 0.5))
    return top, p, given[top] / max(rates[second] * rooms[top], missed, 1)


def confusion(wrong: Sequence[tuple[str, str]]) -> tuple[tuple[str, str], float, float]:
    """The answer and gold that go together most, with a p-value corrected for all such pairs."""
    pairs = Counter(wrong)
    best = ("", ""), 1.0, 1.0
    for (answer, gold), hits in pairs.most_common(10):
        with_gold = sum(g == gold for _, g in wrong)
        others = [a == answer for a, g in wrong if g not in (answer, gold) and a != gold]
        p = fisher(hits, with_gold, sum(others), len(others))
        if p < best[1]:
            best = (answer, gold), p, hits / with_gold / (max(sum(others), 1) / len(others))
    answers, golds = (len(set(side)) for side in zip(*wrong, strict=True))
    return best[0], best[1] * answers * golds, best[2]


def agreeing(needed: float, voters: int, shares: Sequence[float]) -> float:
    """The chance that so many voters, a majority, draw the same of answers with these shares."""
    return min(float(special.bdtrc(ceil(needed) - 1, voters, shares).sum()), 1.0)


def fisher(hits: int, size: int, other_hits: int, other_size: int) -> float:
    """Fisher's exact test that the first group has the higher rate."""
    total = hits + other_hits
    ways = sum(
        comb(size, k) * comb(other_size, total - k) for k in range(hits, min(size, total) + 1)
    )
    return ways / comb(size + other_size, total)


def _binomial(hits: int, trials: int, chance: float) -> float:
    return float(special.bdtrc(hits - 1, trials, chance))
