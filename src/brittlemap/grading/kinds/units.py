"""Units are never converted, and one that is left out does no harm. Two different ones do."""

import re

_NAMES = """
    mm millimeter millimetre, cm centimeter centimetre, m meter metre, km kilometer kilometre,
    inch inche, ft foot feet, yd yard, mi mile, mg milligram, g gram, kg kilogram, lb pound,
    oz ounce, ml milliliter millilitre, l liter litre, gal gallon, ms millisecond, s sec second,
    min minute, h hr hour, day, week, month, yr year, dollar usd, cent ¢, euro eur €, rad radian,
    ° degree,
    c celsius, f fahrenheit, k kelvin, n newton, j joule, kj, w watt, kw, v volt, hz, khz, mol,
    am, pm, bc bce, ad ce, north, south, east, west, increase gain profit, decrease loss,
    january, february, march, april, may, june, july, august, september, october, november, december
"""
_USUAL = {name: names.split()[0] for names in _NAMES.split(",") for name in names.split()}
_SHORT = {"mph": "mi h", "kph": "km h", "a.m": "am", "p.m": "pm"}
_LENGTHS = {"mm", "cm", "m", "km", "inch", "ft", "yd", "mi"}
_DIMENSIONS = (
    r"[a-z}] ?(?:\^\{?-?2|⁻?²)|\bsq",
    r"[a-z}] ?(?:\^\{?3|³)|\bcu",
    r"[mk]ph|s\}? ?(?:\^\{?-|⁻)|(?:/|\bper |\ban )(?:\\\w+\{)?(?:[sh](?![a-z])|sec|min|hr|hour)",
)
_WORDS = "|".join(name for name in [*_USUAL, "unit", "mph"] if len(name) > 1)
_TRAILING = re.compile(
    rf"""(?: \\(?:text|mathrm|mbox)\ ?\{{
             (?![^{{}}]*\b(?:or|not|\w+illion|[ie])\b)[^{{}}\d]{{1,30}}\}}
           | (?<![-+*/=,(])\ (?:square\ |sq\ |cubic\ )?(?:{_WORDS})s?
           | (?<=\d)\ (?!plus|minus|halves|dozens|\w+(?:d|th|illion)s)[a-z]{{3,}}s )
        (?:\^\{{?[23]\}}?|[²³])?\Z""",
    re.X,
)


def without_unit(formula: str) -> tuple[str, str]:
    """`9π cm²` as `9π` and its unit."""
    if not (unit := _TRAILING.search(formula, 1)):
        return formula, ""
    return re.sub(r"(?:\\[,; ]|[ ~])+\Z", "", formula[: unit.start()]), unit[0]


def conflict(one: str, other: str) -> bool:
    first, second = _named(one), _named(other)
    return not (first <= second or second <= first)


def differ_in_dimension(one: str, other: str) -> bool:
    """Whether two quantities, as written, are not both lengths, or areas, volumes or speeds."""
    one, other = (text.rpartition("=")[2].lower() for text in (one, other))
    return bool(_named(one) & _named(other) & _LENGTHS) and any(
        bool(re.search(sign, one)) != bool(re.search(sign, other)) for sign in _DIMENSIONS
    )


def _named(unit: str) -> set[str]:
    unit = re.sub(r"mph|kph|[ap]\.m", lambda short: _SHORT[short[0]], unit.lower())
    unit = re.sub(r"(?:°|degrees?) ?(?=[cf])", "", unit)
    words = re.findall(r"(?<![\\a-z'])[a-z]+|[¢€°]", unit)
    return {_USUAL.get(word) or _USUAL.get(word.removesuffix("s"), "") for word in words} - {""}
