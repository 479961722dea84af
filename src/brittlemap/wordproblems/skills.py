"""A function a skill: from a story and random numbers to a question, its solution and answer."""

from collections.abc import Callable
from random import Random
from typing import NamedTuple

from brittlemap.wordproblems.stories import Story


class Problem(NamedTuple):
    phrasings: list[str]  # one question, in three ways
    steps: list[str]
    answer: int

    def row(self, phrasing: int = 0) -> dict[str, str]:
        question, reference = self.phrasings[phrasing], "\n".join(self.steps)
        return {"question": question, "gold": str(self.answer), "reference": reference}


def total_cost(s: Story, rng: Random) -> Problem:
    n, m = rng.sample(range(2, 10), 2)
    p, q = rng.sample(range(3, 20), 2)
    phrasings = [
        f"{s.person} buys {n} {s.things} at ${p} each and {m} {s.extras} at ${q} each. "
        "What is the total cost?",
        f"{s.things.capitalize()} are ${p} each and {s.extras} are ${q} each. "
        f"How much does {s.person} spend on {n} {s.things} and {m} {s.extras}?",
        f"An order from {s.person} lists {n} {s.things}, priced ${p} apiece, and {m} "
        f"{s.extras}, priced ${q} apiece. What is the bill?",
    ]
    steps = [
        f"The {s.things} cost {n} * {p} = {n * p} dollars.",
        f"The {s.extras} cost {m} * {q} = {m * q} dollars.",
        f"The total cost is {n * p} + {m * q} = {n * p + m * q} dollars.",
    ]
    return Problem(phrasings, steps, n * p + m * q)


def change(s: Story, rng: Random) -> Problem:
    n, price, paid = rng.randint(2, 7), rng.randint(2, 7), rng.choice([50, 100])
    phrasings = [
        f"{s.person} buys {n} {s.things} at ${price} each and pays with ${paid}. "
        f"How much change does {s.person} get?",
        f"{s.person} hands over ${paid} for {n} {s.things} that cost ${price} each. "
        "What is the change?",
        f"At ${price} apiece, {s.person} takes {n} {s.things} and gives the clerk ${paid}. "
        "How much money comes back?",
    ]
    steps = [
        f"The {s.things} cost {n} * {price} = {n * price} dollars.",
        f"The change is {paid} - {n * price} = {paid - n * price} dollars.",
    ]
    return Problem(phrasings, steps, paid - n * price)


def remaining(s: Story, rng: Random) -> Problem:
    start, (sold, given) = rng.randint(40, 90), rng.sample(range(3, 19), 2)
    left = start - sold - given
    phrasings = [
        f"{s.person} has {start} {s.things}, sells {sold} and then gives {given} to {s.friend}. "
        f"How many {s.things} does {s.person} have left?",
        f"Out of {start} {s.things}, {s.person} sells {sold} and gives away {given}. "
        "How many remain?",
        f"{s.person} began with {start} {s.things}. Customers bought {sold}, and {s.friend} "
        f"was given {given}. How many are still there?",
    ]
    steps = [
        f"After selling, {start} - {sold} = {start - sold} {s.things} remain.",
        f"After giving some away, {start - sold} - {given} = {left} {s.things} are left.",
    ]
    return Problem(phrasings, steps, left)


def equal_groups(s: Story, rng: Random) -> Problem:
    n, each, more = rng.randint(6, 29), rng.randint(12, 39), rng.randint(2, 15)
    phrasings = [
        f"{s.person} has {n} {s.boxes} with {each} {s.things} each, and then finds {more} more "
        f"{s.things}. How many {s.things} does {s.person} have now?",
        f"There are {n} {s.boxes} of {each} {s.things}. {s.person} brings another {more}. "
        f"How many {s.things} are there in all?",
        f"{s.person} fills {n} {s.boxes}, putting {each} {s.things} in every one, and has "
        f"{more} loose ones too. What is the number of {s.things}?",
    ]
    steps = [
        f"The {s.boxes} hold {n} * {each} = {n * each} {s.things}.",
        f"Now there are {n * each} + {more} = {n * each + more} {s.things}.",
    ]
    return Problem(phrasings, steps, n * each + more)


def sharing(s: Story, rng: Random) -> Problem:
    n, each = rng.randint(3, 8), rng.randint(4, 12)
    first = rng.randint(2, n * each - 2)
    second = n * each - first
    phrasings = [
        f"{s.person} has {first} {s.things} and {s.friend} has {second}. They divide all of them "
        f"equally among {n} {s.boxes}. How many {s.things} does each {s.box} get?",
        f"{s.person} brings {first} {s.things} and {s.friend} brings {second}. They share them "
        f"evenly between {n} {s.boxes}. How many go in each {s.box}?",
        f"A pile of {first} {s.things} and a pile of {second} are split into {n} equal "
        f"{s.boxes}. How many {s.things} are in one {s.box}?",
    ]
    steps = [
        f"Together they have {first} + {second} = {n * each} {s.things}.",
        f"Each {s.box} gets {n * each} / {n} = {each} {s.things}.",
    ]
    return Problem(phrasings, steps, each)


def multiples(s: Story, rng: Random) -> Problem:
    n, times = rng.randint(4, 19), rng.randint(2, 5)
    phrase, more = "twice" if times == 2 else f"{times} times", times * n
    phrasings = [
        f"{s.person} has {more} {s.things}, which is {phrase} as many as {s.friend} has. "
        "How many do they have together?",
        f"With {more} {s.things}, {s.person} has {phrase} as many as {s.friend}. "
        f"How many {s.things} do the two have in all?",
        f"{s.person} owns {more} {s.things}. That is {phrase} the number that {s.friend} owns. "
        "What is their combined number?",
    ]
    steps = [
        f"{s.friend} has {more} / {times} = {n} {s.things}.",
        f"Together they have {more} + {n} = {more + n} {s.things}.",
    ]
    return Problem(phrasings, steps, more + n)


def fractions(s: Story, rng: Random) -> Problem:
    top, bottom = rng.choice([(2, 3), (3, 4), (2, 5), (3, 5), (5, 6), (3, 7), (3, 8), (5, 8)])
    part = rng.randint(4, 12)
    whole, sold = bottom * part, top * part
    phrasings = [
        f"{s.person} has {whole} {s.things} and sells {top}/{bottom} of them. "
        f"How many {s.things} are left?",
        f"Of {whole} {s.things}, {s.person} sells {top}/{bottom}. "
        f"How many {s.things} are not sold?",
        f"Customers buy {top}/{bottom} of the {whole} {s.things} that {s.person} has. "
        f"How many does {s.person} keep?",
    ]
    steps = [
        f"{s.person} sells {whole} * {top} / {bottom} = {sold} {s.things}.",
        f"That leaves {whole} - {sold} = {whole - sold} {s.things}.",
    ]
    return Problem(phrasings, steps, whole - sold)


def percentages(s: Story, rng: Random) -> Problem:
    price, percent = 20 * rng.randint(1, 10), rng.choice([15, 25, 35, 45, 55, 65])
    off = price * percent // 100
    phrasings = [
        f"One {s.box} of {s.things} costs ${price}. {s.person} gets a {percent}% discount. "
        f"How much does {s.person} pay?",
        f"{s.person} buys {s.things} worth ${price} at a discount of {percent}%. "
        "What is the sale price?",
        f"A bill of ${price} for {s.things} is cut by {percent}%. What does {s.person} owe now?",
    ]
    steps = [
        f"The discount is {price} * {percent} / 100 = {off} dollars.",
        f"{s.person} pays {price} - {off} = {price - off} dollars.",
    ]
    return Problem(phrasings, steps, price - off)


def unit_price(s: Story, rng: Random) -> Problem:
    (n, m), price = rng.sample(range(2, 10), 2), rng.randint(2, 9)
    phrasings = [
        f"{s.person} pays ${n * price} for {n} {s.things}. "
        f"At the same price, how much do {m} {s.things} cost?",
        f"If {n} {s.things} cost ${n * price}, how much does {s.person} pay for {m} {s.things}?",
        f"{s.person} spent ${n * price} on {n} identical {s.things}. "
        f"What would {m} of them come to?",
    ]
    steps = [
        f"One {s.thing} costs {n * price} / {n} = {price} dollars.",
        f"So {m} {s.things} cost {m} * {price} = {m * price} dollars.",
    ]
    return Problem(phrasings, steps, m * price)


def averages(s: Story, rng: Random) -> Problem:
    a, b = rng.sample(range(4, 30), 2)
    c = 3 * rng.randint(2, 9) - (a + b) % 3
    total = a + b + c
    phrasings = [
        f"On three days, {s.person} sells {a}, {b} and {c} {s.things}. "
        "What is the average number sold per day?",
        f"{s.person} sells {a} {s.things} on Monday, {b} on Tuesday and {c} on Wednesday. "
        "What is the daily average?",
        f"The daily sales of {s.things} by {s.person} were {a}, {b} and {c}. "
        "Find the mean of the three.",
    ]
    steps = [
        f"The total sold is {a} + {b} + {c} = {total} {s.things}.",
        f"The average is {total} / 3 = {total // 3} {s.things} per day.",
    ]
    return Problem(phrasings, steps, total // 3)


def ages(s: Story, rng: Random) -> Problem:
    age, (gap, years) = rng.randint(18, 38), rng.sample(range(2, 10), 2)
    later = age + years
    phrasings = [
        f"{s.person}, who sells {s.things}, is {age} years old. {s.friend} is {gap} years older. "
        f"What will the sum of their ages be in {years} years?",
        f"{s.person} is {age}, and {s.friend} is older by {gap} years. "
        f"In {years} years, what will their ages add up to?",
        f"Today {s.person} turns {age}. {s.friend} was born {gap} years earlier. "
        f"What is their combined age {years} years from now?",
    ]
    steps = [
        f"In {years} years {s.person} will be {age} + {years} = {later} years old.",
        f"{s.friend} will be {later} + {gap} = {later + gap} years old.",
        f"The sum of their ages will be {later} + {later + gap} = {2 * later + gap}.",
    ]
    return Problem(phrasings, steps, 2 * later + gap)


def net_rates(s: Story, rng: Random) -> Problem:
    out, net, hours = rng.randint(2, 6), rng.randint(2, 7), rng.randint(3, 9)
    phrasings = [
        f"Every hour {s.person} adds {out + net} {s.things} to an empty {s.box} while {s.friend} "
        f"removes {out}. How many hours until it holds {net * hours} {s.things}?",
        f"{s.person} puts {out + net} {s.things} an hour in an empty {s.box}, and {s.friend} "
        f"takes out {out} an hour. After how many hours are there {net * hours}?",
        f"An empty {s.box} receives {out + net} {s.things} and loses {out} each hour. "
        f"How long does it take to reach {net * hours} {s.things}?",
    ]
    steps = [
        f"The {s.box} gains {out + net} - {out} = {net} {s.things} per hour.",
        f"It takes {net * hours} / {net} = {hours} hours.",
    ]
    return Problem(phrasings, steps, hours)


def equations(s: Story, rng: Random) -> Problem:
    x, gap = rng.randint(5, 30), rng.randint(2, 12)
    total = 2 * x + gap
    phrasings = [
        f"{s.person} has {gap} more {s.things} than {s.friend}. Together they have {total}. "
        f"How many {s.things} does {s.friend} have?",
        f"{s.person} and {s.friend} have {total} {s.things} in all, and {s.person} has {gap} "
        f"more than {s.friend}. How many does {s.friend} have?",
        f"{s.friend} owns {gap} fewer {s.things} than {s.person}. Their combined number is "
        f"{total}. How many belong to {s.friend}?",
    ]
    steps = [
        f"If {s.friend} has x {s.things}, then x + (x + {gap}) = {total}.",
        f"Twice x is {total} - {gap} = {2 * x}.",
        f"So x is {2 * x} / 2 = {x}.",
    ]
    return Problem(phrasings, steps, x)


def rounding(s: Story, rng: Random) -> Problem:
    each, full = rng.choice([4, 5, 6, 8, 10]), rng.randint(3, 9)
    over = rng.randint(1, each - 1)
    total = full * each + over
    phrasings = [
        f"A {s.box} holds at most {each} {s.things}. "
        f"How many whole {s.boxes} does {s.person} need to hold all {total} {s.things}?",
        f"{s.person} packs {total} {s.things}, at most {each} to a {s.box}. "
        f"How many {s.boxes} are needed?",
        f"No more than {each} {s.things} fit in one {s.box}. What is the fewest {s.boxes} "
        f"in which {s.person} can store {total} {s.things}?",
    ]
    steps = [
        f"{full} full {s.boxes} hold {full} * {each} = {full * each} {s.things}.",
        f"The other {total} - {full * each} = {over} need one more {s.box}.",
        f"Rounding up, {s.person} needs {full} + 1 = {full + 1} {s.boxes}.",
    ]
    return Problem(phrasings, steps, full + 1)


def combinations(s: Story, rng: Random) -> Problem:
    n, m, fussy, avoided = rng.randint(4, 9), rng.randint(4, 9), *rng.choices((2, 3), k=2)
    banned = fussy * avoided
    phrasings = [
        f"{s.person} pairs one of {n} different {s.things} with one of {m} different {s.extras}. "
        f"But {fussy} of the {s.things} cannot go with any of the first {avoided} {s.extras}. "
        "How many combinations are allowed?",
        f"{s.person} picks one of {n} {s.things} and one of {m} {s.extras}, but {fussy} of the "
        f"{s.things} do not go with {avoided} of the {s.extras}. How many pairs are allowed?",
        f"A set is one of {n} {s.things} plus one of {m} {s.extras}. Each of {fussy} "
        f"{s.things} clashes with the same {avoided} {s.extras}. How many sets have no clash?",
    ]
    steps = [
        f"There are {n} * {m} = {n * m} combinations in all.",
        f"The restriction forbids {fussy} * {avoided} = {banned} of them.",
        f"That leaves {n * m} - {banned} = {n * m - banned} allowed combinations.",
    ]
    return Problem(phrasings, steps, n * m - banned)


SKILLS: dict[str, Callable[[Story, Random], Problem]] = {
    "total cost": total_cost,
    "change": change,
    "remaining": remaining,
    "equal groups": equal_groups,
    "sharing": sharing,
    "multiples": multiples,
    "fractions": fractions,
    "percentages": percentages,
    "unit price": unit_price,
    "averages": averages,
    "ages": ages,
    "net rates": net_rates,
    "equations": equations,
    "rounding": rounding,
    "combinations with restrictions": combinations,
}
