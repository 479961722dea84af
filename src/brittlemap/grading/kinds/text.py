"""Words and other text: the same words, numbers and symbols in the same order, in either case."""

import re
import unicodedata

from brittlemap.grading.marks import bare
from brittlemap.text.mathematics import plain

_PIECE = re.compile(
    r"(?:(?<!\w)-)?\d+(?:[-.:]\d+)*|[^\W\d_]+|[!:]=|(?<![\w-])[-!]+(?=[\w(])|[^\w\s.,;:!?'\"“”。-]"
)
ORDERED = re.compile(
    r"(?i)\b(?:(?<!any )(?<!in (?=order to))order(?:ed)?|sort\w*|sequence|(?:re)?arrange|reverse"
    r"|rank|respectively|(?:asc|desc)ending|alphabetical\w*|(?:\w+est|least|most) (?:to|first))\b"
)
_YES_NO = re.compile(
    r"\W{0,3}(yes|no|true|false)\W{0,2}?(?:[.,;:!)]|\s*\Z|\s[-–—]|\s+(?:because|since|as)\b)", re.I
)
SQL = re.compile(r"(?s)SELECT\s.*\sFROM\s|select\s.*\sfrom \w+(?: where | .*[=(]|;?\Z)")
HEDGE = re.compile(r"\b(?:or|maybe|possibly|perhaps|either)\b", re.I)
DENIAL = re.compile(r"\b(?:not|no|neither|never|none|nobody)\b|n't", re.I)
_COMMENT = re.compile(
    r",? (?:because|since|which)\b|[,;:] (?:as|it|not|the one)\b|\. |\n| [-–—] (?=[a-z])"
    r"| \((?=[a-z][^()]*\)\Z)"
)


def key(text: str) -> str:
    """Articles and punctuation between words do not count. Signs, as in `C++` or `!=`, do."""
    if not re.search(r"[^\W_]", text):
        return "".join(text.split())
    pieces = _PIECE.findall(unicodedata.normalize("NFC", plain(text)).casefold())
    if len(pieces) > 1 and pieces[0] in ("a", "an") and len(pieces[1]) > 1 and pieces[1].isalpha():
        pieces = pieces[1:]
    return " ".join([piece for piece in pieces if piece != "the"] or pieces)


def same(answer: str, gold: str, question: str) -> bool:
    """The answer may give a reason after the gold's words, or be a sentence that names them."""
    if SQL.match(gold):
        return _query(answer) == _query(gold)
    wanted = key(gold)
    if key(answer) == wanted:
        return True
    claim = _COMMENT.split(answer)[0]
    if HEDGE.search(answer):
        return False
    subject, *said = re.split(r"\b(?:is|are|was|were|equals|be)\b:? ", claim)
    if len(said) == 1 and not DENIAL.search(subject):
        is_asked = f" {key(said[0])} " in f" {key(question)} " and not DENIAL.match(said[0])
        if key(bare(said[0])) == wanted or (is_asked and key(bare(subject)) == wanted):
            return True
    return key(bare(claim)) == wanted and not re.search(r"\. |\n", gold)


def _query(sql: str) -> list[str]:
    """Every sign counts, and so does case inside quotes."""
    pieces = re.findall(r"'([^']*)'|\"([^\"]*)\"|(\w+|[!<>]=|\S)", bare(sql).rstrip("; "))
    return [word.lower() or repr(single + double) for single, double, word in pieces]


def same_exactly(answer: str, gold: str, question: str) -> bool:
    """Character for character, but for the emphasis or full stop around the answer."""
    return bare(answer) == bare(gold)


def predicate(sentence: str) -> str:
    """What follows the last `is`: `The slope is -2/3` gives `-2/3`."""
    *_, last = re.split(r"\b(?:is|are|equals|be)\b(?! not\b):? ", sentence)
    return bare(last)


def yes_or_no(text: str) -> str:
    """The verdict that a text opens with, unless it goes on to offer the other one."""
    text = plain(text)
    found = _YES_NO.match(text)
    hedges = re.search(
        r"\b(?:or|and|maybe|perhaps|possibly) (?:yes|no|true|false)\W*\Z", text, re.I
    )
    return found[1] if found and not hedges else ""


def same_verdict(answer: str, gold: str, question: str) -> bool:
    given, wanted = (yes_or_no(one).lower() for one in (answer, gold))
    return bool(given) and (given in ("yes", "true")) == (wanted in ("yes", "true"))
