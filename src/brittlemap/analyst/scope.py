"""Whether a problem is arithmetic, which is all that the local analyst can judge."""

import re

from brittlemap.analyst.notation import UNREAD, plain
from brittlemap.analyst.quantities import mentioned
from brittlemap.analyst.tokens import tokenise
from brittlemap.diagnosis import Case

LONGEST_QUESTION = 10_000  # characters
LONGEST_SOLUTION = 200_000

_CODE = re.compile(
    r"```(?!text|latex|math|\s)|\bdef \w{1,60}\(|#include|\[asy\]|\bSELECT\b.{1,200}\bFROM\b"
    r"|\b(?:[Ww]rite|[Ii]mplement) an? (?:\w{1,20} )?(?:function|program|method|script)\b"
)
_OPTIONS = re.compile(r"(?<!\w)A[.):].{1,400}?\sB[.):]|\(A\).{1,400}?\(B\)", re.DOTALL)
_HIGHER = re.compile(
    UNREAD + r"|[√∫∑π≡]|(?<![a-z])[a-z] ?\^|\^ ?\(?[a-z]\b|\b[fghpPQ]\([a-z\d]\)|\d!(?= ?[=*/)])"
    r"|\b(?:modulo|mod|polynomials?|integers?|divisors?|primes? (?:numbers?|factor\w*)|matrix"
    r"|vectors?|(?:real|complex) numbers?|binomial|factorial|permutations?|hypotenuse|quadratic"
    r"|vertices|vertex|tangent|inscribed|logarithm|derivative|integral|in how many ways"
    r"|how many ways|divisible|\d choose \d)\b"
)
# A word problem's solution may stray into a root or a square. Only more than this rules it out.
_HIGHER_SHARE = 0.4


def reason_to_abstain(case: Case) -> str:
    """Empty when the local analyst can judge the case."""
    if not any(step.strip() for step in case.steps):
        return "The reply shows no steps"
    if len(case.question) > LONGEST_QUESTION or sum(map(len, case.steps)) > LONGEST_SOLUTION:
        return "This is too long for the local analyst"
    question = plain(case.question)
    if _CODE.search(case.question) or any(map(_CODE.search, case.steps)):
        return "The local analyst does not read code"
    numbers = mentioned(tokenise(question))
    if not numbers and not re.search(r"\d", question + case.reference):
        return "The question is not arithmetic"
    if _OPTIONS.search(question) and not any("=" in step for step in case.steps):
        return "The question is not arithmetic"
    higher = sum(bool(_HIGHER.search(plain(step))) for step in case.steps)
    if _HIGHER.search(question) or higher > _HIGHER_SHARE * len(case.steps):
        return "The mathematics goes beyond arithmetic and linear equations"
    return ""
