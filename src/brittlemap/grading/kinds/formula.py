"""Formulas, which are equal when algebra says so."""

import re
from collections import Counter

from brittlemap.grading import symbolic
from brittlemap.grading.grades import Grade
from brittlemap.grading.kinds import units
from brittlemap.text.mathematics import Rule, outermost, rewritten
from brittlemap.text.sampling import sampled_equal

_SYMBOLS = {"π": r"\pi ", "∞": r"\infty ", "×": r"\times ", "·": r"\cdot ", "÷": "/", "−": "-"}
_SYMBOLS |= {"≤": r"\le ", "≥": r"\ge ", "∪": r"\cup ", "±": r"\pm ", "²": "^2", "³": "^3"}
_SYMBOLS |= {"√": "sqrt", "∛": "cbrt", "°": r"^\circ", "θ": r"\theta ", "∈": r"\in "}
_FUNCTIONS = r"(?:arc|a)?(?:sin|cos|tan)h?|sec|csc|cot|log|ln|exp|pi"
_AS_LATEX: list[Rule] = [
    (r"(?<!\\)\$|(?<!\\)\\[][()]", ""),
    (r"\\(?:mathrm|text)\{([ie])\}", r" \1"),
    (r"(?<![A-Za-z\\])(?:\\?exp ?(?=\()|E\^)", "e^"),
    (rf"(?<![\\a-zA-Z])({_FUNCTIONS})(?![a-z])", r"\\\1 "),
    (r"\\a(sin|cos|tan)", r"\\arc\1"),
    (r"(?<![\\a-zA-Z])(?i:infinity|infty|inf|oo)\b", r"\\infty "),
    (  # `2e-1` could be Euler's number, doubled, less one. `2.5e-1` and `2e5` could not.
        r"(?<![\w.])(?!\d+[eE][-+]\d\b)(\d+(?:\.\d+)?)[eE]([-+]?\d+)(?![\w.])",
        lambda found: rf"{found[1]} \times 10^{{{int(found[2][:9])}}}",
    ),
    (r"(?<![\w^_{.])(\d+) +(?=\d+(?![\d/]))", r"\1, "),  # or it would add them up
    (r"(?<=\d) x (?=\d)", r" \\times "),
    (r"(?<=[)\]]) ?U ?(?=[(\[])", r" \\cup "),
    (r"(?<![\\a-z])(sqrt|cbrt) ?(\d+|[a-z]\b)", r"\1{\2}"),
    (r"(?<![\\a-z])sqrt ?(?=[({])", r"\\sqrt"),
    (r"(?<![\\a-z])cbrt ?(?=[({])", r"\\sqrt[3]"),
    (r"\^(-?\d+(?:\.\d+)?)", r"^{\1}"),
]
_ROUND = re.compile("[()]")
_NAME = re.compile(r"\\(?:begin|end|text[a-z]*|math[a-z]+|operatorname)\{[^{}]*\}|\\[A-Za-z]+")
_PROSE = re.compile(
    r"[^\W\d_]{4}|\b(?:not|the|and|or|is|no|if|of|to)\b|[^\x00-\x7f]|['\"`?#@]\w|\n"
)
# These only look like arithmetic: a date, a range, a version, a code, a row of a grid.
_LABEL = re.compile(
    r"\d+(?:-\d+)+|\d+/\d+/\d+|\d+(?:\.\d+){2,}|(?=\w*[A-Za-z]\d)\w+|[\w.-]+(?: [\w.-]*\w)+"
    r"|[A-Za-z]{2,}"
    r"|\d+[A-Za-z]{3,}|[A-Za-z]{2,}(?:[-/,] ?[A-Za-z]+)+|\W*|[A-Za-z][+#]+"
)
_WORK_OUT = re.compile(r"\b(?:simplify|expand|factor|calculate|compute|evaluate|multiply)", re.I)
_EXPAND, _SIMPLIFY = re.compile(r"(?i)\bexpand|multiply out"), re.compile(r"(?i)\bsimplify")
_FACTOR = re.compile(r"\bFactor\b|[Ff]actori[sz]|factored")
_INTEGRATE = re.compile(r"∫|\\int|integra|antider")
_CONSTANT = re.compile(r" ?\+ ?C\Z")


def fits(gold: str) -> bool:
    gold = units.without_unit(gold)[0]
    latex = to_latex(gold)
    if "\\" not in latex and _LABEL.fullmatch(gold):
        return False
    return not _PROSE.search(re.sub(r"\\[A-Za-z]+|\{[a-z]*(?:matrix|array|cases)\}", " ", latex))


def is_antiderivative(gold: str) -> bool:
    return bool(_CONSTANT.search(gold))


def same(answer: str, gold: str, question: str) -> Grade:
    (answer, given), (gold, wanted) = units.without_unit(answer), units.without_unit(gold)
    if units.conflict(given, wanted) or units.differ_in_dimension(given, wanted):
        return False
    if key(answer) == key(gold):
        return True
    if _WORK_OUT.search(question) and len(key(answer)) > 6 and key(answer) in key(question):
        return False  # it has only copied the question
    if _is_unfinished(key(answer.rpartition("=")[2]), key(gold), question):
        return False
    if "factor" in question and (factors := _factors(gold)):
        return _factors(answer.rpartition("=")[2]) == factors
    if len(set(re.findall(r"\d_\{?(\d+)", f"{answer} {gold}"))) > 1:  # numerals in two bases
        return False
    if not re.search(r"[\w∞π]", answer):
        return False
    up_to_constant = is_antiderivative(gold) and bool(_INTEGRATE.search(question))
    if up_to_constant:
        answer, gold = (_CONSTANT.sub("", one).replace("log", "ln") for one in (answer, gold))
    rounded = [found for one in (answer, gold) if (found := re.fullmatch(r"-?\d*\.(\d{6,})", one))]
    places = len(rounded[0][1]) if len(rounded) == 1 and len(rounded[0][1].lstrip("0")) > 4 else 0
    in_latex = _exact(to_latex(answer)), _exact(to_latex(gold))
    for pair in [] if places else [(answer, gold), in_latex]:
        if (verdict := sampled_equal(*pair, up_to_constant)) is not None:
            return verdict
    grade = symbolic.equivalent(*_case_kept(*in_latex), places, up_to_constant)
    return grade if fits(answer) else bool(grade)  # words that cannot be parsed are no formula


def _is_unfinished(answer: str, gold: str, question: str) -> bool:
    """Whether a polynomial is not in the form asked for. Either a product or a sum is `simple`."""
    has_brackets = bool(re.search(r"\((?=[^()]*[a-zA-Z])[^()]{1,99}[-+][^()]{1,99}\)", answer))
    if re.fullmatch(r"[\w^{}*+-]+", gold) and has_brackets:
        return bool(_EXPAND.search(question) or (_is_sum(answer) and _SIMPLIFY.search(question)))
    return "(" in gold and not _is_sum(gold) and _is_sum(answer) and bool(_FACTOR.search(question))


def _is_sum(formula: str) -> bool:
    while (outer := re.sub(r"\([^()]*\)|\{[^{}]*\}", "x", formula)) != formula:
        formula = outer
    return bool(re.search(r"\w[-+]", formula))


def key(formula: str) -> str:
    """A form that formulas share when they differ only in typesetting."""
    text = re.sub(r"\\(?:left|right|displaystyle)\b|(?<!\\)\\[,;! ]", "", to_latex(formula))
    text = re.sub(r"\\[dt]frac", r"\\frac", re.sub(r"(?<!\d)\s+|\s+(?![\d\s])", "", text))
    return re.sub(r"(\^|_|\\sqrt)(\w)", r"\1{\2}", text)


def to_latex(text: str) -> str:
    """Rewrite mathematics as it is typed, such as `2*sqrt(3)` or `√3`, in LaTeX."""
    text = rewritten(text.translate(str.maketrans(_SYMBOLS)).replace("**", "^"), _AS_LATEX)
    while opener := re.search(r"(?:\\sqrt(?:\[3\])?|\^)(?=\()", text):
        if not (closer := next(outermost(_ROUND.finditer(text, opener.end())), None)):
            break
        start, end = opener.end(), closer.start()
        text = f"{text[:start]}{{{text[start + 1 : end]}}}{text[end + 1 :]}"
    return text


def _exact(latex: str) -> str:
    """Decimals as fractions, which math-verify does not round."""

    def fraction(found: re.Match[str]) -> str:
        if cycle := found[3]:  # it repeats
            above = int(found[1] + found[2] + cycle) - int(found[1] + found[2] or 0)
            return rf"\frac{{{above}}}{{{'9' * len(cycle)}{'0' * len(found[2])}}}"
        decimals = found[2].rstrip("0")
        digits = (found[1] + decimals).lstrip("0") or "0"
        exact = rf"\frac{{{digits}}}{{1{'0' * len(decimals)}}}" if decimals else digits
        return f"({exact})" if found.string.startswith("^", found.end()) else exact

    return re.sub(
        r"(?<![\d,])(\d{0,300})\.(?=\d|\\overline)(\d{0,300}+)"
        r"(?:\\overline\{(\d{1,99})\})?(?! ?\\?%)",
        fraction,
        re.sub(r",(?=\d+\.)", ", ", latex),
    )


def _case_kept(answer: str, gold: str) -> tuple[str, str]:
    """math-verify takes M for m, so a capital whose small letter is there too gets a spare one."""
    letters = re.compile(_NAME.pattern + "|[A-Za-z]")
    used = set(letters.findall(f"{answer} {gold}"))
    spare = [letter for letter in "qwzuvkjpnbhgfsr" if not {letter, letter.upper()} & used]
    clashing = sorted(name for name in used if name != name.lower() and name.lower() in used)
    names = dict(zip(clashing, spare, strict=False))

    def renamed(found: re.Match[str]) -> str:
        return f" {names[found[0]]}" if found[0] in names else found[0]

    return letters.sub(renamed, answer), letters.sub(renamed, gold)


def _factors(product: str) -> Counter[str]:
    """How often each number occurs in `2^2 × 3`. Empty for anything but such a product."""
    parts = re.split(r"\\times|\\cdot|\*", "".join(to_latex(product).split()))
    factors: Counter[str] = Counter()
    for part in parts:
        if not (found := re.fullmatch(r"(\d+)(?:\^\{(\d{1,4})\})?", part)):
            return Counter()
        factors[found[1]] += int(found[2] or 1)
    return factors if len(parts) > 1 else Counter()
