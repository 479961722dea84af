"""Plain text as numbers, operators, unknowns and words."""

import re
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from brittlemap.diagnosis.local.statements import FUNCTIONS

NUMBER, OPERATOR, EQUALS, UNKNOWN = "number", "operator", "equals", "unknown"
WORD, OPAQUE, STOP = "word", "opaque", "stop"  # opaque: a time of day, a sum's dots and the like
OPEN, CLOSE, FUNCTION = "(", ")", "function"

_TOKEN = re.compile(
    r"""[\s$]{0,8}+(?:
    (?P<label>(?:[Ss]tep|[Ee]quation|Day|Week|Month|Year|Hour|Round|Case|Option)
        \ \(?\d{1,2}\)?(?![\d%a-zA-Z(]|[.,]\d|\ ?[*/+]|\ -\ ?[\d(]))
    |(?P<function>√|(?i:gcd|lcm|sqrt|floor|ceil|abs|binom|root|min|max)(?=\()
        |C(?=\(\d+,\ ?\d+\))
        |(?!min|max|sec\ )(?:FUNCTIONS)(?:_(?:\d{1,4}|[a-z]))?(?![^\W\d]|\ [a-z]{2})(?=\ ?[\w(^|√]))
    |(?P<unknown>π|pi\b|(?<![^\W\d])(?:[fghA-Z]\([^()=]{1,20}\)|[a-z]\((?:[a-z]|\d+)\)(?!\^))|[A-Z]{2,3}(?=\^))
    |(?P<operator>[-+*/^±≪≫°]|mod(?:ulo)?\b|(?<=[\w)])(?<![a-z]{2})!(?!=\S|!))
    |(?P<word>(?<![\d)])[a-wyz]\d\b|[^\W\d_π]+(?:_\w+|'[a-z]*|(?:-[^\W\d_]{2,})+)?)
    |(?P<equals>=+(?!>)|[≈≡])|(?P<open>[(\[])|(?P<close>[)\]])
    |(?P<based>0[xX][\da-fA-F]{1,64}\b|0b[01]{1,200}\b|\d[\dA-F]{0,60}_\d\d?\b)
    |(?P<opaque>\d{1,2}:\d\d(?::\d\d)?|\d{1,2}\ ?(?i:[ap]\.?m)\b|\d{61,}|[§|_]|(?<=[\w)])!(?=\S))
    |(?P<ordinal>\d{1,4}(?:st|nd|rd|th)\b)
    |(?P<number>(?:(?:\d{1,3}(?:,\d{3}){1,19}(?!\d)|\d{1,60})(?:\.\d{1,60})?|(?<![a-z.])\.\d{1,60})
        (?:[eE][-+]?\d\d?(?![\w^]))?(?:\ ?(?:%(?!\ ?\d)|percent\b))?)
    |(?P<stop>[<>!]=|=>|[^\s$]))""".replace("FUNCTIONS", FUNCTIONS),
    re.VERBOSE,
)
_BARS = re.compile(r"\|(?! )([^|=]{1,200})(?<! )\|")
_GAP = re.compile(r"^([\s$]*)")
_KINDS = {"open": OPEN, "close": CLOSE, "ordinal": WORD, "label": WORD}
_SPOKEN = {"plus": "+", "minus": "-", "times": "*", "x": "*", "multiplied": "*", "divided": "/"}
_SPECIAL = frozenset([*_SPOKEN, "by", "of", "equals", "equal", "to"])
_NAMES = {"√": "sqrt", "c": "binom", "pi": "π", "modulo": "mod", "[": OPEN}
# Any other short run of letters among operators is a product of unknowns, such as "xy".
_SHORT_WORDS = re.compile(
    r"a[mnst]|b[ey]|[cdkm]m|[dgnst]o|ft|[hmw]e|hr|i[fnst]|[km]g|lb|m[ily]|o[fnrz]|u[ps]|yd|d[xyut]"
)
_PRODUCT = re.compile(r"[a-z]{2}|a?b?c?d?[kmn]?x?y?z?|pqr")


@dataclass(frozen=True, slots=True)
class Token:
    kind: str
    text: str
    tight: bool = False  # no space before it
    value: Fraction = Fraction(0)  # as written: 20 for "20%"
    percent: bool = False
    money: bool = False
    amount: float = 0.0  # 0.2 for "20%"
    unsettled: bool = False  # a word that its neighbours may make an operator or an unknown

    @property
    def places(self) -> int:
        return len(self.text.lower().partition("e")[0].partition(".")[2])

    @property
    def last_place(self) -> Fraction:
        """0.01 for 3.14, and 100 for 1.5e3."""
        power = self.text.lower().partition("e")[2] if self.places else ""
        return Fraction(10) ** (int(power or 0) - self.places)


BLANK = Token(OPAQUE, "?")  # stands for mathematics that cannot be read


def vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())


def tokenise(text: str) -> list[Token]:
    if text.endswith("!") and text.count("!") == 1:  # it may be an exclamation
        text = text[:-1] + " !"
    text = _BARS.sub(r" abs(\1)", text) if "|" in text else text
    return _read_words([_token(match.lastgroup, match[0]) for match in _TOKEN.finditer(text)])


@lru_cache(maxsize=1 << 14)
def _token(kind: str, matched: str) -> Token:
    gap, text = _GAP.split(matched, maxsplit=1)[1:]
    if kind == "based":
        digits, _, base = text.partition("_")
        try:
            number = int(digits, int(base or 0))
        except ValueError:
            return BLANK
        return Token(NUMBER, text, not gap, Fraction(number), amount=float(number))
    if kind != NUMBER:
        kind, word = _KINDS.get(kind, kind), text.lower()
        is_short = len(word) <= 2 or "_" in word or _PRODUCT.fullmatch(word)
        unsettled = kind == WORD and bool(is_short or word in _SPECIAL)
        text = _NAMES.get(word, word if kind == FUNCTION else text) if kind != WORD else text
        return Token(kind, text, tight=not gap, unsettled=unsettled)
    digits = text.removesuffix("percent").rstrip("% ")
    percent = digits != text
    digits = digits.replace(",", "")
    value = Fraction(digits)
    amount = float(value / 100 if percent else value)
    return Token(NUMBER, digits, not gap, value, percent, gap.endswith("$"), amount)


def _read_words(tokens: list[Token]) -> list[Token]:
    """Tell which words are operators ("3 x 4", "20% of 50") and which are unknowns ("3x")."""
    edge = Token(STOP, "")
    padded = [*tokens, edge, edge]
    read = [edge]
    for at, token in enumerate(tokens):
        if not token.unsettled:
            read.append(token)
            continue
        word, last, following = token.text.lower(), read[-1], padded[at + 1]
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
            token = Token(UNKNOWN, token.text, token.tight)
        elif _is_product(token, last, following):
            read += [Token(UNKNOWN, letter, tight=True) for letter in token.text]
            continue
        read.append(token)
    return read[1:]


def _ends_operand(read: list[Token], word: str, token: Token, following: Token) -> bool:
    if word == "x" and following.kind == OPEN and (token.tight or following.tight):
        return token.tight and following.tight and read[-1].kind == CLOSE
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
        return token.tight or text not in "aAIghkKlLmsFCM" or following.text == "^"
    beside = (OPERATOR, EQUALS, FUNCTION)
    return (
        following.kind in beside
        or (following.kind == OPEN and following.tight)
        or (
            last.kind in (*beside, OPEN, CLOSE, UNKNOWN)
            and (text not in "aAI" or following.kind != WORD)
        )
    )


def _is_product(token: Token, last: Token, following: Token) -> bool:
    if _SHORT_WORDS.fullmatch(token.text) or not _PRODUCT.fullmatch(token.text):
        return False
    if last.kind == NUMBER:
        return token.tight
    return bool({last.kind, following.kind} & {OPERATOR, EQUALS}) and last.text != "/"
