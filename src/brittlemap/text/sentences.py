"""Split reasoning into sentences, leaving decimals, abbreviations and formulas whole."""

import re
from itertools import pairwise

from brittlemap.text.sampling import sampled_equal

# Every span is bounded and stops at the next opener, which keeps the search linear in time.
_FORMULA = re.compile(
    r"""(?=[$\\]) (?: (?P<display>
          \$\$ (?:(?!\$\$).){1,3000}+ \$\$
        | (?<!\\)\\\[ (?:(?!(?<!\\)\\\[|\\\]).){1,3000}+ \\\]
        | \\begin\{(?P<name>[a-zA-Z]{1,20}\*?)\}
          (?:(?!\\(?:begin|end)\{(?P=name)\}).){1,3000}+ \\end\{(?P=name)\} )
      | \\\( (?:(?!\\[()]).){1,1000}+ \\\)
      | (?<![\\\d])\$ (?![\s$]|[\d,.]{1,20}[.!?]?\s{1,3}[A-Za-z]{2}) [^$\n]{1,500}+
        (?<![\s\\(])\$ (?!\.?\d) )
    """,
    re.S | re.X,
)
_INLINE, _DISPLAY = "\x01", "\x02"  # what a formula is masked with
_CLOSED_BY_STOP = re.compile(r"(?<!\\right)(?<!\.)\.\s{0,9}(?:\$\$?|\\[])]|\\end\{\w+\*?\})\Z")
_FENCE = re.compile(r"```[\w+-]{0,20}")
_BOLD = re.compile(r"\*\*(?<![\w*)]..)(?=\S)([^*\n]{1,300}+)(?!(?<=[\s(\[{,])..\w)\*\*")
_MARKER = re.compile(
    r"""(?:\s*+(?: [-*+•·▪◦‣–>](?=\s|$) | \#{1,6}(?=\s|$)(?!\ of\ )
                 | (?i:step)\s?\#?\d{1,4}(?:\s?[:)]|\.(?!\d)|\s[-–—](?=\s)|\s*+$)
                 | (?:\d{1,3}[.)]|\(\d{1,2}\))(?=\s++(?![-+*/×÷=]\s)|$) | \d{1,2}\.(?=[A-Z][a-z])
                 | \(?(?:[a-h]|i{2,3}|iv)\)(?=\s) ))++""",
    re.X,
)
_STOP = re.compile(
    r"([.!?。！？])(?:(?<=[。！？])[。！？]*+|(?<![.!?].)([.!?]*+)[\"'”’)\]*]{0,3}\s++)"
)
_AFTER_FORMULA = re.compile(rf"(?:{_DISPLAY} *+|[{_INLINE}{_DISPLAY}]\.)(?=[A-Z][a-z ])")
_LAST_WORD = re.compile(r"[A-Za-z][A-Za-z.]*\Z")
_NEVER_LAST = re.compile(r"Mrs?|Ms|Mx|Dr|Prof|Mt|Capt|Sgt|Rev|(?i:e\.g|i\.e|vs|cf|viz|approx|resp)")
_SOMETIMES_LAST = re.compile(
    r"(?:[a-z]\.)+[a-z]|etc|oz|lbs?|ft|in|yds?|mi|sq|cu|[kcm]m|[km]g|ml|gal|qt|pts?|tb?sp|hrs?"
    r"|mins?|secs?|mph|yrs?|mos?|wks?|pcs|doz|nos?|eqn?s?|fig|avg|max|est|inc|ltd|co|jr|sr|st|ave"
    r"|dept|rs|jan|feb|mar|apr|aug|sept?|oct|nov|dec",
    re.I,
)
_OPENER = re.compile(
    r"(?:The|Th(?:en|is|at|us|ey|ere|ese|erefore)|So|He|She|It|We|I|If|In|A|Now|Next|Since|Hence"
    r"|For|To|From|After|Each|Let|But|Finally|When|His|Her|Adding|Total|Given)\b(?!\.)"
)
_CONTENT = re.compile(r"[^\W_]")
_WRAPPED = re.compile(r"[a-z]{2,},? [^=]*+$")
_SIMPLE = re.compile(  # no place to cut, and nothing to remove
    r"[A-Za-z](?:[^.!?。！？\n\r`*$\\:\x01\x02]++|\.(?=\d)|\*(?!\*)|\$(?!\$)|:(?! 1[.)]))*+[.!?]?"
)


def split_sentences(text: str) -> list[str]:
    """The sentences of a text, each on one line, without list markers and Markdown emphasis.

    A line break ends a sentence, except before a formula that completes it.
    """
    if _SIMPLE.fullmatch(text) and not _MARKER.match(text):
        return [" ".join(text.split())]
    text = _FENCE.sub("\n", text)
    text = _BOLD.sub(r"\1", text) if "**" in text else text
    masked = _FORMULA.sub(_mask, text) if text.count("$") > 1 or "\\" in text else text
    sentences = []
    for start, end in _passages(masked):
        for left, right in _pieces(masked, start, end):
            marker = _MARKER.match(masked, left, right)
            if marker and not _is_signed(text[left:right]):
                left = marker.end()
            if _CONTENT.search(text, left, right):
                sentences.append(" ".join(text[left:right].split()))
    return sentences


def _is_signed(sentence: str) -> bool:
    """Whether a calculation holds only if its dash is a minus, as `- 5 + 3 = -2` does."""
    found = re.match(r"\s*- ([\d(][^=]*)= ?(-?\d+(?:\.\d+)?)", sentence)
    return bool(found and [sampled_equal(s + found[1], found[2]) for s in "- "] == [True, False])


def _mask(formula: re.Match[str]) -> str:
    """As many filler characters, ending in a full stop if the formula does."""
    filler = _DISPLAY if formula["display"] else _INLINE
    last = "." if _CLOSED_BY_STOP.search(formula[0][-40:]) else filler
    return filler * (len(formula[0]) - 1) + last


def _passages(masked: str) -> list[tuple[int, int]]:
    """The spans of the lines, with those joined that share a sentence."""
    spans: list[tuple[int, int]] = []
    previous = ""
    for found in re.finditer(r"[^\n\r]+", masked):
        if not (line := found[0].strip()):
            continue
        if previous and _continues(previous, line):
            spans[-1] = (spans[-1][0], found.end())
        else:
            spans.append(found.span())
        previous = line
    return spans


def _continues(previous: str, line: str) -> bool:
    last = previous[-1]
    if last in ".!?" or previous[0] == "#" or _MARKER.match(line):
        return False
    if line[0] == _DISPLAY:
        return last != _DISPLAY
    if last == ":":
        return line[0] == _INLINE or ("=" in line and not line[0].isalpha())
    is_wrapped = len(previous) > 50 and "=" not in previous and (last.isalpha() or last == ",")
    return (is_wrapped or last == _DISPLAY) and bool(_WRAPPED.match(line))


def _pieces(masked: str, start: int, end: int) -> list[tuple[int, int]]:
    if _SIMPLE.fullmatch(passage := masked[start:end]):
        return [(start, end)]
    cuts = [stop.end() for stop in _STOP.finditer(passage) if _ends_sentence(passage, stop)]
    if _INLINE in passage or _DISPLAY in passage:
        cuts += [found.end() for found in _AFTER_FORMULA.finditer(passage)]
    if " 2. " in passage or " 2) " in passage:  # a list run into its lead-in
        cuts += [found.end() for found in re.finditer(r": (?=1[.)] [A-Z])", passage)]
    edges = [0, *sorted(cuts), len(passage)]
    return [(start + left, start + right) for left, right in pairwise(edges)]


def _ends_sentence(passage: str, stop: re.Match[str]) -> bool:
    if stop[2] is None:
        return True
    mark = stop[1] + stop[2]
    before = passage[max(0, stop.start() - 30) : stop.start()]
    after = passage[stop.end() : stop.end() + 30]
    if not after[:1].isalpha() and re.match(r"[=×÷/^)]|[-+*] [\d($]", after):
        return False
    if mark != ".":  # an ellipsis, a factorial or a quoted question may sit inside a sentence
        is_factorial = mark == "!" and not before[-2:].isalpha()
        return after[:1].isupper() or not (is_factorial or "." in mark or after[:1].islower())
    if not before[-1:].isalpha():
        return True
    *_, earlier, token = ["", *before.split()]
    if not (found := _LAST_WORD.search(token)) or token[: found.start()][-1:].isalpha():
        return True
    word = found[0]
    if _NEVER_LAST.fullmatch(word):
        return False
    if _OPENER.match(after):
        return True
    if len(word) == 1 and word.isupper():  # an initial, or a letter that names something
        return not (earlier[:1].isupper() or not earlier or re.match(r"[A-Z]\.", after))
    if _SOMETIMES_LAST.fullmatch(word):
        is_name = word == "St" or re.match(r"[A-Z][a-z]+day\b", after)
        return (after[:1].isupper() and not is_name) or bool(re.match(r"\d\d?\. [A-Z]", after))
    return True
