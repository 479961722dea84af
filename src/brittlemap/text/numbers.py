"""Numbers as people write them: `$1,250.00`, `5 1/2`, `\\frac{3}{4}`, `2.4 million`, `twelve`."""

import re
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import lru_cache

from brittlemap.text.mathematics import plain

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
CARDINALS = {word: value for value, word in enumerate(_SMALL.split())}
CARDINALS |= {word: 20 + 10 * place for place, word in enumerate(_TENS.split())}
SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
PARTS = {"half": 2, "halve": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6}
PARTS |= {"seventh": 7, "eighth": 8, "ninth": 9, "tenth": 10}
MULTIPLES = {"twice": 2, "double": 2, "doubled": 2, "pair": 2, "couple": 2, "dozen": 12}
MULTIPLES |= {"thrice": 3, "triple": 3, "tripled": 3, "quadruple": 4, "quadrupled": 4}
# Scales whose value is not read: abbreviations, and those of other languages.
OTHER_SCALE = (
    r"(?i:[十百千万萬亿億兆만억천]|(?:k|bn|mn|mil|mila|mille|mio|mrd|lakhs?|crores?|ribu|juta)\b"
    r"|[mb]il+i?[oóõãh]\w+(?<!illion)(?<!illions)\b|mill?iard|tausend|duizend|тыс|млн|млрд|милли[оа]"
    r"|हज़ार|हजार|लाख|करोड़|ألف|آلاف|مليون)"
)
SCALE = re.compile(rf"(?i:dozen|{'|'.join(SCALES)})|{OTHER_SCALE}")
_WORD = "|".join(sorted([*CARDINALS, *SCALES], key=len, reverse=True))
SPELT = re.compile(
    rf"\b(?:(?:minus|negative) )?(?:{'|'.join(CARDINALS)})\b"
    rf"(?:(?:[ -]| and )(?:{_WORD})\b){{0,12}}",
    re.I,
)

_DIGITS = r"(?:\d{1,3}(?:,\d{3}){1,30}(?!\d)|\d\d?(?:,\d\d){1,3},\d{3}(?!\d)|\d{1,300}+)"
NUMBER = re.compile(
    rf"""(?<![A-Za-z\d_.^])
    (?P<sign>(?<![)%])-|(?:minus|negative)\ (?=[$\d]))? (?:[$€£¥₹]\ ?)? (?P<inner_sign>(?<=[$€£])-)?
    (?: (?P<prefixed>0(?:[xX][\da-fA-F]{{1,300}}|[bB][01]{{1,300}}|o[0-7]{{1,300}})\b)
      | (?P<numeral>\d[\dA-Fa-f]{{0,300}}+)_(?P<base>\d\d?|\{{\(?\d\d?\)?\}})
      | (?P<clock>\d\d?:\d\d)(?!\d)
      | (?:(?P<whole>\d{{1,30}})\ (?:and\ )?)? (?P<above>{_DIGITS})/(?P<below>{_DIGITS})(?!\.?\d)
      | (?P<decimal>{_DIGITS}(?:\.\d{{1,300}})?|\.\d{{1,300}})
        (?:(?:[eE]|\ ?[×*x]\ ?10\ ?\^\ ?(?P<bracket>[{{(])?)
           (?P<power>[-+]?\d{{1,3}})(?!\.?\d)(?(bracket)[}})]))? )
    (?:\ (?P<scale>{"|".join(SCALES)})\b)?
    (?P<percent>\ ?%|\ per\ ?cent\b)?""",
    re.X,
)
_BASES = {"x": 16, "b": 2, "o": 8}
_LEAD = re.compile(
    r"(?:[A-Za-z]\w{0,20} ?[=≈] ?|(?i:about|approximately|exactly|usd|rs\.?) |[~≈+] ?)?"
)
# After a number, these are part of an expression or a second answer, not a unit.
_NOT_UNIT = re.compile(
    r"\b(?:pi|sqrt|root|sin|cos|tan|log|ln|squared|cubed|factorial|halves|half|or|maybe)\b"
    r"|^(?:[xyz]{2,3}|abc?|ac|bc|mn|pq|(?:third|fourth|fifth|tenth|hundredth)s?)\b|で[はも][なあ]|以[上下]"
)
_UNIT = re.compile(
    r"(?:[°$€£¢]\s?[CF]?|[mghsLlKCFNJWV]\b|(?=[^\W\d_]{2}|[\u0400-\u1cff\u3040-\ud7af]|[ap]\.m|\([a-z]{2})|\Z)"
    r"(?:[^\d\\^=+*<>√π÷±≤≥{}]|(?<=\b[a-z])\^\{?-?[123]\}?)*"
)


@dataclass(frozen=True)
class Quantity:
    value: Fraction
    percent: bool = False
    # How it was written, which does not make it another number.
    digits: str = field(default="", compare=False)  # of a decimal, or of a numeral in its base
    last_place: Fraction = field(default=Fraction(0), compare=False)  # 0.01 for 3.14; 0 if exact
    base: int = field(default=10, compare=False)
    unit: str = field(default="", compare=False)


def plain_numbers(text: str) -> str:
    """Plain text on one line, with the spaces in a number such as `1 000 000` closed up."""
    text = " ".join(plain(text).split())
    if text.isdigit():
        return text
    if re.search(r" \d{3}(?<=\d ...)", text):
        text = re.sub(r"(?<=\d) (?=0\d\d\b)|(?<=\b000) (?=\d{3}\b)", ",", text)
        text = re.sub(r"(?<![\d,.] )\b(\d{1,3}) (?=\d{3}(?:\.\Z| ?€| euros))", r"\1,", text)
    return re.sub(r"^- (?=\d)", "-", re.sub(r"\b(Rs\.?|USD|EUR|US(?=\$))(?=[\d$])", r"\1 ", text))


@lru_cache(maxsize=4096)
def read_quantity(text: str) -> Quantity | None:
    """The value of a text that is one number, perhaps with a unit. None for anything else."""
    if text.isascii() and text.isdigit() and len(text) < 300:
        return Quantity(Fraction(int(text)), digits=text)
    if len(text) > 400 or re.search(r"\d!\W*$", text):
        return None
    text = plain_numbers(text).rstrip(".!。").strip("_")
    if text.endswith("$") and text.startswith("$"):
        text = text.strip("$ ")
    if text[:1] + text[-1:] in ("()", "{}") and "," not in text:
        text = text[1:-1].strip()
    text = re.sub(r"^\([A-J]\) ", "", text)  # an option's letter before its value
    text = re.sub(r"^- (?=\d)", "-", _LEAD.sub("", text, count=1))
    if re.fullmatch(r"-?\$?\d{1,3}([ ,']\d{3})+(\.\d+)?( [^\W\d]{2,}| €)?", text):
        text = re.sub(r"[ '](?=\d)", ",", text)
    elif re.fullmatch(r"-?\d{1,3}(?:(?:[. ]\d{3})+,\d\d?|(?:\.\d{3}){2,})(?: \D+)?", text):
        text = re.sub(r"[. ](?=\d)", "", text).replace(",", ".")  # 1.250,50
    if found := NUMBER.match(text):
        quantity = value_of(found)
    elif found := SPELT.match(text):
        quantity = Quantity(Fraction(_spelt_value(found[0])))
    else:
        return None
    unit = text[found.end() :].lstrip(" -/" if text[-1].isalpha() else " ")
    if not quantity or not _UNIT.fullmatch(unit) or _NOT_UNIT.search(unit):
        return None
    return replace(quantity, unit=unit)


def value_of(number: re.Match[str]) -> Quantity | None:
    """The value of a match of NUMBER. A time of day has one only on the hour."""
    part = {name: (text or "").replace(",", "") for name, text in number.groupdict().items()}
    digits, base, last_place = part["decimal"], 10, Fraction(0)
    if part["clock"]:
        hour, minute = part["clock"].split(":")
        return Quantity(Fraction(int(hour))) if minute == "00" else None
    if digits:
        power = Fraction(10) ** int(part["power"] or 0)
        value = Fraction(digits) * power
        if "." in digits:
            last_place = power / 10 ** len(digits.partition(".")[2])
    elif digits := part["prefixed"][2:] or part["numeral"]:
        base = _BASES.get(part["prefixed"][1:2].lower()) or int(part["base"].strip("{()}"))
        if not 2 <= base <= 36 or max(int(digit, 16) for digit in digits) >= base:
            return None
        value = Fraction(int(digits, base))
    elif int(part["below"]):
        value = int(part["whole"] or 0) + Fraction(int(part["above"]), int(part["below"]))
    else:
        return None
    value *= SCALES.get(part["scale"], 1) * (-1 if part["sign"] or part["inner_sign"] else 1)
    return Quantity(value, bool(part["percent"]), digits, last_place, base)


def _spelt_value(text: str) -> int:
    total = part = 0
    words = re.split(r"[ -]", text.lower())
    for word in words:
        if word == "hundred":
            part *= 100
        elif word in SCALES:
            total, part = total + part * SCALES[word], 0
        else:
            part += CARDINALS.get(word, 0)
    return (total + part) * (-1 if words[0] in ("minus", "negative") else 1)
