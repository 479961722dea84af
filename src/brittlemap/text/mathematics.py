"""LaTeX, Markdown and typography, rewritten as plain text.

Grading, the analyst and the modes all read through `plain`, so a model's typesetting changes none
of their results.
"""

import html
import re
from collections.abc import Callable, Iterable, Iterator

from brittlemap.text.questions import ungarbled

Rule = tuple[str, str | Callable[[re.Match[str]], str]]  # a pattern, and what replaces it

_VULGAR = {"½": "1/2", "⅓": "1/3", "⅔": "2/3", "¼": "1/4", "¾": "3/4", "⅕": "1/5", "⅛": "1/8"}
_TYPOGRAPHY = str.maketrans(
    {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}  # full-width forms
    | {sign: f" {fraction}" for sign, fraction in _VULGAR.items()}
    | dict.fromkeys("·⋅∗✕", "×")
    | dict.fromkeys("−–", "-")
    | dict.fromkeys("\xa0\u2009\u202f", " ")
    | dict.fromkeys("’‘", "'")
    | dict.fromkeys("「」『』«»", " ")
    | {"⁄": "/"}
)
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_COMMANDS = {
    **dict.fromkeys(("times", "cdot", "ast"), " × "),
    **dict.fromkeys(("left", "right", "displaystyle", "big", "Big", "bigg"), ""),
    **dict.fromkeys(("quad", "qquad"), " "),
    **dict.fromkeys(("Rightarrow", "implies", "rightarrow", "to", "therefore", "iff"), " ⇒ "),
    **dict.fromkeys(("le", "leq"), " ≤ "),
    **dict.fromkeys(("ge", "geq"), " ≥ "),
    **dict.fromkeys(("ne", "neq"), " ≠ "),
    **dict.fromkeys(("dots", "ldots", "cdots", "dotsb", "dotsc", "dotsm"), "…"),
    **{"lt": " < ", "gt": " > ", "div": " ÷ ", "approx": " ≈ ", "pm": "±", "degree": "°"},
    **{"lceil": "⌈", "rceil": "⌉", "lfloor": "⌊", "rfloor": "⌋"},
    **{"sqrt": "√", "pi": "π", "infty": "∞"},
}
_GROUP = r"\{((?:[^{}]|\{[^{}]{0,200}\}){0,300}+)\}"
_WRAPPER = re.compile(
    r"\\(?:(text(?:rm|it|normal)?|mathrm|mbox)|text[a-z]{2}|math[a-z]{2,3}|operatorname|boxed|fbox"
    r"|underline) ?" + _GROUP
)
_FRACTION = re.compile(rf"\\[dtc]?frac ?(?:{_GROUP}|(\d)) ?(?:{_GROUP}|(\d))")
_DISPLAY = re.compile(r"(?<!\\)\\\[(.{0,1500}?)\\\]|\$\$(.{0,1500}?)\$\$", re.S)
_DEEPEST = 6
_LAYOUT = [
    (r"\\(?:begin|end)\{[A-Za-z*]{1,12}\}|\\\\(?![a-z]{2})", "\n"),
    (r"\{,\}|,\\! ?|(?<=\d)\\[,!](?=\d{3})", ","),
    (r"\^\{?\\circ\}?", "°"),
    (r"\\[,;:! ()\[\]]|&|~(?!\d)", " "),
    (r"\\([$%#])", r"\1"),
]
_RAISED_WORDS = [
    (r"\b([kcm]?m|ft|in|inches|feet|meters|units?) ?\^(?:[23]\b|\{[23]\})", r"\1"),
    (r"(?<=\d)\^\{? ?(st|nd|rd|th)\b(?: ?\})?", r"\1"),
]
_HTML = [
    (r"<(del|strike)>.{0,300}?</\1>", ""),
    (r"<sup>(.{1,99}?)</sup>", r"^{\1}"),
    (r"<sub>(.{1,99}?)</sub>", r"_{\1}"),
    *[(r"<(b|i|u|em|strong|span|code|mark|font)(?: \w+=[^<>]*)?>(.{0,999}?)</\1>", r"\2")] * 2,
    (r"</?(?:p|br|div|li|ul|ol|h\d)(?: \w+=[^<>]*| ?/)?>", "\n"),
]


def plain(text: str) -> str:
    """The same words and mathematics, without markup or calculator annotations.

    A displayed formula gets a line of its own. Braces group, and unknown commands stay.
    """
    if "<<" in text:
        text = re.sub(r"<<[^<>]{0,200}>>", "", text)
    if not text.isascii():
        text = re.sub(r"(?<=\d)[\xa0\u2009\u202f](?=\d{3}(?!\d))", ",", ungarbled(text))
        text = re.sub("[⁰¹²³⁴-⁹⁻]+", lambda power: "^" + power[0].translate(_RAISED), text)
        text = text.translate(_TYPOGRAPHY)
    if "**" in text:
        text = re.sub(r"(?:(?<=[\d)])|(?<=\b[a-z]))( ?)\*\*\1(?=-?\d|\()", "^", text)
    text = text.replace("**", "").replace("`", "")
    if "\\" in text or "$$" in text or "{" in text:
        text = _without_latex(text)
    if "^" in text:
        text = rewritten(text, _RAISED_WORDS)
    if "  " in text or not text.isprintable():
        text = re.sub(r"[ \t\r]{2,}|[\t\r]", " ", text)
    return text.strip()


def without_html(text: str) -> str:
    """As a browser would show it, less what is struck out. `a<b>c` has no pair, and stays."""
    return html.unescape(rewritten(text, _HTML)) if re.search(r"</|<br|&#?\w+;", text) else text


def rewritten(text: str, rules: Iterable[Rule]) -> str:
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text)
    return text


def outermost(pieces: Iterable[re.Match[str]]) -> Iterator[re.Match[str]]:
    """The pieces after which no bracket is open. If the first opens one, its partner is next."""
    depth = 0
    for piece in pieces:
        depth += (piece[0] in "([{") - (piece[0] in ")]}")
        if depth == 0:
            yield piece


def _without_latex(text: str) -> str:
    text = _DISPLAY.sub(lambda shown: f"\n{' '.join((shown[1] or shown[2] or '').split())}\n", text)
    text = rewritten(text, _LAYOUT)
    for _ in range(_DEEPEST):
        before, text = text, _FRACTION.sub(_fraction, _WRAPPER.sub(_unwrapped, text))
        if text == before:
            break
    return re.sub(r"\\([A-Za-z]+)", lambda found: _COMMANDS.get(found[1], found[0]), text)


def _neighbours(found: re.Match[str]) -> tuple[str, str]:
    """The nearest character on each side that is not a space."""
    text, (start, end) = found.string, found.span()
    return text[max(0, start - 2) : start].rstrip()[-1:], text[end : end + 2].lstrip()[:1]


def _unwrapped(found: re.Match[str]) -> str:
    before, after = _neighbours(found)
    is_apart = before.isalnum() or before == "}" or bool(found[1] and before != "{")
    return " " * is_apart + found[2] + " " * (after.isalnum() or after == "\\")


def _fraction(found: re.Match[str]) -> str:
    top, bottom = (found[1] or found[2] or "").strip(), (found[3] or found[4] or "").strip()
    before, after = _neighbours(found)
    if top.removeprefix("-").isdigit() and bottom.isdigit():
        is_bound = {before, after} & {"^", "/"} or after.isdigit()
        if is_bound or before == top[0] == "-":
            return f"{{{top}/{bottom}}}"
        return " " * before.isalnum() + f"{top}/{bottom}"
    if top.isalpha() and bottom.isalpha() and len(top) > 1 and before.isdigit():
        return f" {top} per {bottom}"
    return f"{{{{{top}}} ÷ {{{bottom}}}}}"
