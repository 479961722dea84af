"""Plain text as numbers, operators, unknowns and words."""

import re
from dataclasses import dataclass
from fractions import Fraction

NUMBER, OPERATOR, EQUALS, UNKNOWN, WORD, OPAQUE, STOP = (
    "number", "operator", "equals", "unknown", "word", "opaque", "stop",
)  # fmt: skip
OPEN, CLOSE = "(", ")"

_TOKEN = re.compile(
    r"""(?P<opaque>\d{1,2}:\d\d(?::\d\d)?|\d{1,2}\ ?[ap]\.?m\b|\d{25,}|§|[√π∞|]|(?<=[\d)])!(?=\ ?[=*/]))
    |(?P<ordinal>\d{1,4}(?:st|nd|rd|th)\b|\b(?:step|equation|(?-i:Day|Week|Month|Year|Hour|Round|Case|Option))
        \ \(?\d{1,2}\)?(?![\d%]|[.,]\d|\ ?[*/+]))
    |(?P<number>(?:\d{1,3}(?:,\d{3}){1,7}(?!\d)|\d{1,24})(?:\.\d{1,24})?|(?<![a-z.])\.\d{1,24})
        (?P<percent>\ ?(?:%|percent\b))?
    |(?P<word>(?<![\d)])[a-wyz]\d\b|[^\W\d_]+(?:_\w+|'[a-z]+|(?:-[^\W\d_]{2,})+)?)
    |(?P<operator>[-+*/^])|(?P<equals>=+|≈)|(?P<open>[(\[])|(?P<close>[)\]])|(?P<stop>[^\s$])""",
    re.VERBOSE | re.IGNORECASE,
)
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
_TEENS = "fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
CARDINALS = {word: value for value, word in enumerate(f"{_SMALL} {_TEENS}".split())} | {
    word: 10 * tens for tens, word in enumerate(_TENS.split(), start=2)
}
SCALES = {"hundred": 100, "thousand": 1000, "million": 10**6, "billion": 10**9}
_SPOKEN = {"plus": "+", "minus": "-", "times": "*", "x": "*", "multiplied": "*", "divided": "/"}


@dataclass(slots=True)
class Token:
    kind: str
    text: str
    tight: bool = False  # no space before it
    value: Fraction = Fraction(0)  # as written: 20 for "20%"
    percent: bool = False
    money: bool = False

    @property
    def places(self) -> int:
        return len(self.text.partition(".")[2])


def tokenise(text: str) -> list[Token]:
    tokens: list[Token] = []
    end = -1
    for found in _TOKEN.finditer(text):
        start, kind = found.start(), found.lastgroup or STOP
        tight, end = start == end, found.end()
        if kind in (NUMBER, "percent"):
            digits = found[NUMBER].replace(",", "")
            value = Fraction(int(digits)) if digits.isdigit() else Fraction(digits)
            money = text[start - 1 : start] == "$"
            tokens.append(Token(NUMBER, digits, tight, value, kind == "percent", money))
        else:
            kind = {"open": OPEN, "close": CLOSE, "ordinal": WORD}.get(kind, kind)
            tokens.append(Token(kind, found[0], tight))
    return _read_words(tokens)


def _read_words(tokens: list[Token]) -> list[Token]:
    """Tell which words are operators ("3 x 4", "20% of 50") and which are unknowns ("3x")."""
    edge = Token(STOP, "")
    padded = [*tokens, edge, edge]
    read = [edge]
    for at, token in enumerate(tokens):
        last, following = read[-1], padded[at + 1]
        if token.kind != WORD:
            read.append(token)
            continue
        word = token.text.lower()
        if word == "by" and last.kind == OPERATOR:
            continue
        if word in ("multiplied", "divided") and following.text == "by":
            following = padded[at + 2]
        operand_follows = following.kind in (NUMBER, OPEN)
        if word in _SPOKEN and operand_follows and _ends_operand(read, word, token, following):
            token = Token(OPERATOR, _SPOKEN[word])
        elif (
            word == "of"
            and (operand_follows or following.text in ("x", "X", "y"))
            and _ends_share(read)
        ):
            token = Token(OPERATOR, "of")
        elif word in ("equals", "equal"):
            token = Token(EQUALS, "is")
        elif word == "to" and last.kind == EQUALS:
            continue
        elif _is_unknown(token, last, following):
            token.kind = UNKNOWN
        read.append(token)
    return read[1:]


def _ends_operand(read: list[Token], word: str, token: Token, following: Token) -> bool:
    if word == "x" and token.tight and not following.tight and following.kind == OPEN:
        return False
    for before in reversed(read[-7:]):
        if before.kind != WORD:
            unit = before.text == "/" and before is not read[-1]
            return unit or before.kind in (NUMBER, CLOSE, UNKNOWN)
    return word == "x"


def _ends_share(read: list[Token]) -> bool:
    last = read[-2:-1] if read[-1].kind == CLOSE else read[-1:]
    if not last or last[0].kind != NUMBER:
        return False
    slash = read[-3:-2] if read[-1].kind == CLOSE else read[-2:-1]
    return last[0].percent or 0 < last[0].value < 1 or any(token.text == "/" for token in slash)


def _is_unknown(token: Token, last: Token, following: Token) -> bool:
    text = token.text
    if len(text) > 1 and text[1] not in "_0123456789" or text[0].isdigit():
        return False
    if last.text == "/" and text in "hsmglL" and last.tight:  # the "h" of km/h
        return False
    if last.kind == NUMBER:
        return token.tight or text in "xyn"
    beside = (OPERATOR, EQUALS)
    return following.kind in beside or (
        last.kind in (*beside, OPEN, CLOSE) and (text not in "aAI" or following.kind != WORD)
    )


def show(value: Fraction | float) -> str:
    """A number for an explanation: exact if it is short, else to four decimal places."""
    if value == int(value):
        return str(int(value))
    return (
        f"{float(value):.4f}".rstrip("0").rstrip(".")
        if abs(value) > 0.01
        else f"{float(value):.3g}"
    )
