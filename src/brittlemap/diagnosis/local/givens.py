"""The numbers that a text gives, in digits or words, and those that common knowledge adds."""

import re
from collections.abc import Iterable
from functools import lru_cache

from brittlemap.diagnosis.local.lexer import NUMBER, WORD, Token, tokenise, vocabulary
from brittlemap.diagnosis.local.statements import as_arithmetic, statements
from brittlemap.text.numbers import CARDINALS, MULTIPLES, PARTS, SCALES

_NAMED = PARTS | MULTIPLES | SCALES
_REMEMBERED = 1 << 14
# The start of a word, and the numbers that anyone may bring to a problem that uses it.
_FACTS: dict[str, tuple[float, ...]] = {
    **dict.fromkeys(("hour", "minute", "second"), (60, 24, 3600)),
    **dict.fromkeys(("week", "daily"), (7, 5, 2, 4, 52, 14)),
    **dict.fromkeys(("year", "annual", "month"), (12, 365, 52, 4, 30, 31, 28)),
    **dict.fromkeys(("inch", "feet", "foot", "yard"), (12, 3, 36)),
    **dict.fromkeys(
        ("cent", "penn", "dime", "nickel", "quarter"), (100, 25, 10, 5, 0.25, 0.1, 0.05)
    ),
    **dict.fromkeys(("kilo", "kg", "km", "meter", "metre", "lit", "gram"), (100, 1000)),
    **dict.fromkeys(("ounce", "gallon", "quart", "pint"), (16, 8, 4)),
    **dict.fromkeys(("leg", "wheel", "tire", "side", "square"), (4, 3, 6, 8)),
    **{"day": (24, 7, 30), "percent": (100,), "ton": (2000,), "mile": (5280,), "decade": (10,)},
}
_FACT = re.compile(r"\b(" + "|".join(sorted(_FACTS, key=len, reverse=True)) + ")")
_NEGATIVE = re.compile(r"(?:^|[(=*/+-] ?|[A-Za-z:,] )-\$?\d|below zero|\bnegative\b")
_FILLERS = vocabulary(
    "the a an of to in is are was were be and or so then that this it he she they his her their "
    "for on at by with as we has have had will would there if since because therefore thus need "
    "find out how many much number amount can do does did which from s first next now finally "
    "let's calculate determine get gets means us you i aside"
)


class Sentence:
    def __init__(self, text: str) -> None:
        self.text, self.tokens = text, tokenise(text)
        self.words, self.numbers = content_words(self.tokens), keys(mentioned(self.tokens))


class Question:
    def __init__(self, text: str) -> None:
        self.sentences = [Sentence(part) for part in statements(text)]
        tokens = [token for sentence in self.sentences for token in sentence.tokens]
        text = " ".join(sentence.text for sentence in self.sentences)
        self.signed = bool(_NEGATIVE.search(text))  # Elsewhere a negative result is suspect.
        self.numbers = list(dict.fromkeys(mentioned(tokens)))
        self.forms = other_forms(tokens) + [-number for number in self.numbers if self.signed]
        self.given = keys(self.numbers + self.forms)
        self.facts = common_knowledge(text)
        self.words = content_words(tokens)
        self.asked = self.sentences[-1].words if self.sentences else frozenset()


@lru_cache(maxsize=_REMEMBERED)
def key(value: float) -> float:
    """Values with one key count as the same, so that 46.67 is 140 / 3."""
    return round(value, 2) if abs(value) >= 0.1 else round(value, 4)


def keys(values: Iterable[float]) -> set[float]:
    return set(map(key, values))


def numbers_in(*texts: str) -> list[float]:
    """Every number in some texts, however it is written."""
    tokens = tokenise(as_arithmetic("\n".join(texts)))
    return mentioned(tokens) + other_forms(tokens)


def mentioned(tokens: list[Token]) -> list[float]:
    """The numbers in a text. "Two thirds" gives 2 and 3, and "20%" gives 0.2."""
    found: list[float] = []
    for token in tokens:
        if token.kind == NUMBER:
            found.append(token.amount)
        elif token.kind == WORD:
            found += _spelt(token.text)
    return found


@lru_cache(maxsize=_REMEMBERED)
def _spelt(word: str) -> tuple[float, ...]:
    parts = word.lower().split("-")
    if len(parts) == 2 and CARDINALS.get(parts[0], 0) >= 20 and parts[1] in CARDINALS:
        return (CARDINALS[parts[0]] + CARDINALS[parts[1]],)
    values = (CARDINALS.get(part) or _NAMED.get(part.removesuffix("s")) for part in parts)
    return tuple(filter(None, values))


def other_forms(tokens: list[Token]) -> list[float]:
    """The same quantities written another way: 20% as 20, 0.8 or 1.2, and 3/4 as 0.75."""
    forms: list[float] = []
    for at, token in enumerate(tokens):
        following = tokens[at + 1 : at + 3]
        if token.kind == NUMBER:
            value = float(token.value)
            if token.percent:
                forms += [value, 100, 100 - value, 100 + value, 1 - value / 100, 1 + value / 100]
            elif token.money and value < 1:
                forms.append(value * 100)
            elif following and following[0].text.startswith("cent"):
                forms.append(value / 100)
            elif following and following[0].text in _NAMED:
                forms.append(value * _NAMED[following[0].text])
            elif len(following) == 2 and following[0].text == "/" and following[1].value:
                forms.append(share := value / float(following[1].value))
                forms += [float(tokens[at - 1].value) + share] if at else []
        elif token.kind == WORD and (values := _spelt(token.text)):
            if token.text.lower().rpartition("-")[2].removesuffix("s") in PARTS:
                before = CARDINALS.get(tokens[at - 1].text.lower(), 1)
                forms += [1 / values[-1], (values[0] if len(values) > 1 else before) / values[-1]]
            elif following and following[0].text in _NAMED:
                forms.append(values[0] * _NAMED[following[0].text])
        elif token.text[0].isdigit():  # a time of day, or an ordinal
            forms += [float(digits) for digits in re.findall(r"\d{1,6}", token.text)[:2]]
    return forms


def common_knowledge(text: str) -> set[float]:
    """Numbers that need no source in a text: 60 where it speaks of hours, 12 where of months."""
    return {0, 1, 2, 100}.union(*(_FACTS[word] for word in set(_FACT.findall(text.lower()))))


def content_words(tokens: list[Token]) -> frozenset[str]:
    return frozenset([_stem(token.text) for token in tokens if token.kind == WORD]) - {""}


@lru_cache(maxsize=_REMEMBERED)
def _stem(word: str) -> str:
    word = word.lower()
    return "" if word in _FILLERS else word.removesuffix("'s").removesuffix("s")[:5]
