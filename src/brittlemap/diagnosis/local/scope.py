"""Whether a problem is arithmetic, which is all that the local analyst can judge."""

import re
from collections.abc import Sequence

from brittlemap.core.cases import Case
from brittlemap.diagnosis.local.equalities import LONGEST_SOLUTION
from brittlemap.diagnosis.local.givens import mentioned
from brittlemap.diagnosis.local.lexer import tokenise
from brittlemap.diagnosis.local.statements import UNREAD, as_arithmetic
from brittlemap.grading.kinds import literal
from brittlemap.grading.kinds.option import written_options
from brittlemap.text.numbers import read_quantity

LONGEST_QUESTION = 10_000  # characters
UNREAD_REASONS = ("no steps", "too long", "rethinks")  # for any other, a false equality counts
_LONG = 30  # steps

_CODE = re.compile(
    r"```(?!text|latex|math|\s)|\bdef \w{1,60}\(|#include|\[asy\]|\bSELECT\b.{1,200}\bFROM\b"
    r"|\b(?:[Ww]rite|[Ii]mplement) an? (?:\w{1,20} )?(?:function|program|method|script)\b"
)
_RETHINKS = re.compile(
    r"(?:(?:But|Oh|No),? )?(?:[Ww]ait|Hmm|Alternatively|Actually|Hold on"
    r"|[Ll]et me (?:re|double|check|try))"
)
_NUMBERED = re.compile(r"^ *\(?(\d\d?)[.):] +(.+)", re.M)
_CHOOSES = re.compile(r"\b(?:select|choose|options?|choices?|which of)\b", re.I)
_NOT_QUANTITY = re.compile(r"^ *\(?\d\d?[.):] |<(\w+)>.{0,40}?</\1>", re.M)
_EXPRESSION = re.compile(
    r"\d\)* ?[+*^] ?[(-]*[\da-z]\b|\d\)* [-/] [(-]*\d[\d.]*\)* ?(?:[-+*/=?]|\.?$)"
    r"|\d ?[+*] ?[(-]*\d\d"
    r"|[-/][(\d][\d.()]* ?= ?\??$|\bSimplify\b",
    re.M,
)
_HIGHER = re.compile(
    UNREAD + r"|[√∫∑π≡]|\^(?:(?<=\W[a-z]\^)|(?<=\d[a-z]\^)| ?\(?[a-z]\b)|\b[fghpPQ]\([a-z\d]\)"
    r"|!(?<=\d!)(?= ?[=*/)])|\b(?:modulo|mod|polynomials?|divisors?|binomial|factorial"
    r"|permutations?|quadratic|logarithm|derivative|integral|choose \d+ =|C\(\d)"
    r"(?![a-z])"
)
_SUBJECTS = re.compile(
    r"(?i:\b(?:integers|(?:positive|negative|nonnegative) integer|prime (?:number|factor)\w*|primes"
    r"|(?:real|complex|counting|natural) numbers?|matrix|vectors?|hypotenuse|vertices|vertex"
    r"|tangent|inscribed|how many (?:different |distinct )?ways|distinct|\w+-digit|subsets?"
    r"|(?:arithmetic|geometric) (?:sequence|series|progression)s?|remainder when|base \$?\d+"
    r"|common fraction|coordinates?|expected value|possible values?"
    r"|binary|hexadecimal|bitwise|greatest common|least common|factori[sz]ation|odds of"
    r")\b)"
    r"|\$[A-Z]{1,4}[,.?]?\$|[Tt]riangle \$?[A-Z]{3}"
)
_PUZZLE = re.compile(
    r"\b(?:knaves?|liars?|sudoku|grid|maze|clues|ancestor|shortest path|nodes?|palindrome|substring"
    r"|the (?:word|string|letter) [\"']|\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d|[A-Z][a-z]+ \d\d?, \d{4})"
)
# A word problem's solution may stray into a root or a square. Only more than this rules it out.
_HIGHER_SHARE = 0.4


def reason_to_abstain(case: Case) -> str:
    """Empty when the local analyst can judge the case. The quickest tests come first."""
    if not any(step.strip() for step in case.steps):
        return "no steps"
    if len(case.question) > LONGEST_QUESTION or sum(map(len, case.steps)) > LONGEST_SOLUTION:
        return "too long"
    if len(case.steps) > _LONG and sum(bool(_RETHINKS.match(step)) for step in case.steps) > 2:
        return "rethinks"
    if literal.is_code(case.question) or any(map(_CODE.search, [case.question, *case.steps])):
        return "code"
    question = as_arithmetic(case.question)
    if not _is_numeric(case) or not _gives_quantities(question, case.reference):
        return "not arithmetic"
    if "=" not in case.reference and _PUZZLE.search(question):
        return "not arithmetic"
    if _SUBJECTS.search(question) or _HIGHER.search(question) or _is_higher(case.steps):
        return "higher"
    return ""


def is_bare(question: str) -> bool:
    """Whether it sets an expression or an equation, and tells no story."""
    return bool(_EXPRESSION.search(as_arithmetic(question)))


def _is_numeric(case: Case) -> bool:
    """Whether the answer is an amount. That of a multiple choice is its option's text."""
    options = written_options(case.question) or dict(_NUMBERED.findall(case.question))
    gold = case.gold.strip("(). ")
    if gold in options and (gold.isalpha() or _CHOOSES.search(case.question)):
        return sum(map(bool, map(read_quantity, options.values()))) > len(options) / 2
    quantity = read_quantity(case.gold)
    return not case.gold or bool(quantity and quantity.base == 10)


def _gives_quantities(question: str, reference: str) -> bool:
    told = _NOT_QUANTITY.sub(" ", question)
    return bool(re.search(r"\d", told + reference) or mentioned(tokenise(told)))


def _is_higher(steps: Sequence[str]) -> bool:
    higher = sum(bool(_HIGHER.search(as_arithmetic(step))) for step in steps)
    return higher > _HIGHER_SHARE * len(steps)
