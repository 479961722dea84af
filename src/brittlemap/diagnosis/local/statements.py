"""A solution as the checker reads it: short statements, in the symbols of a pocket calculator."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from brittlemap.text.mathematics import Rule, plain, rewritten
from brittlemap.text.sentences import split_sentences

UNREAD = "§"  # stands for mathematics that is not read, such as a matrix or an integral
JOINED = "===="  # the sign between two lines that give a value to the same name
FUNCTIONS = "(?:arc)?(?:sin|cos|tan)|cot|sec|csc|log|ln|exp|gcd|lcm|min|max"
_GREEK = {"alpha": "α", "beta": "β", "gamma": "γ", "theta": "θ", "lambda": "λ", "omega": "ω"}
_BRACED = r" ?\{((?:[^{}]|\{[^{}]{0,60}\}){0,60}+)\}"
_LATEX: list[Rule] = [
    (r"(?s)\\begin\{(\w?matrix|array|cases|tabular)\}.{0,3000}?(?:\\end\{\1\}|\Z)", UNREAD),
    (rf"\\[dt]?binom{_BRACED}{_BRACED}", r" binom(\1, \2)"),
    (r"\{([^{}]{1,30})\\choose([^{}]{1,30})\}", r" binom(\1, \2)"),
    (rf"\\sqrt\[(\w{{1,2}})\]{_BRACED}", r" root(\2, \1)"),
    (r"\\pmod ?(?:\{([^{}]{1,30})\}|(\w{1,9}))", r" mod (\1\2)"),
    (rf"\\({FUNCTIONS}|b?mod)(?![A-Za-z])", lambda name: " " + name[1].removeprefix("b")),
    (rf"\\({'|'.join(_GREEK)})(?![a-z])", lambda name: _GREEK[name[1]]),
    (r"(?<![=+-]) ?\\q?quad(?![a-z]| ?[=+-])|\\\) {0,3}\\\(", " ; "),
    (r"(?:\d{1,9}\.\d{0,9})?\\(?:overline|bar|dot|underline|sqrt\[|[{}])", UNREAD),
    (r"\\equiv", "≡"),
]
_BEFORE_PLAIN: list[Rule] = [  # what `plain` would take for an annotation, a unit or emphasis
    (" << ", " ≪ "),
    (" >> ", " ≫ "),
    (r"(?<![\d}{] )(?<![tm]\{)\bm\^", "(m)^"),
    (r"(?<=[\w)])\*\*(?=[a-z]\b(?!'))|(?<=\b[A-Z])\*\*(?=[\d(])", "^"),
]
_SIGNS: list[Rule] = [
    (r"(\.\d{1,60})(?:…|\.\.\.)", r"\1"),
    (r"\blog(2|10)\b", r"log_\1"),
    (r"_\{([^{}]{0,300})\}", lambda low: "_" + re.sub(r"\W", "ǂ", low[1].replace(" ", ""))),
    (r"\\[A-Za-z]+|[…∞∓∫∑]|\.\.\.|\b[fgh]\^(?=\W?-1|[^\s(]{1,9}\(|\()", f" {UNREAD} "),
]
_IS_TYPESET = re.compile(r"[^ -z\n]|[\\^]|\*\*|\.\.\.|log| << | >> ")
_KEYS = str.maketrans(
    {"×": "*", "÷": " / ", "—": " ; ", "→": "⇒", "≤": "<", "≥": ">", "{": "(", "}": ")"}
    | {"⌈": " ceil(", "⌊": " floor(", "⌉": ")", "⌋": ")"}
    | dict.fromkeys("€£¥₹", "$")
    | {low: f"_{digit}" for digit, low in enumerate("₀₁₂₃₄₅₆₇₈₉")}
)
# A line that ends in an operator, or is followed by one that starts with "=", goes on.
_CONTINUED = re.compile(r"(?<=[=+*/]) ?\n[\n ]{0,6}|\n[\n ]{0,6}(?=[=≈≡])")

_AMOUNT = r"(\$?\d[\d,]{0,20}(?:\.\d{1,9})?%?(?: [a-z]{2,12})?)"
_WHOLE = r"\$?(\d{1,40})\$? ?"
_ENDS = r"(?![\d,.]?\d| ?[-+*/=x^(])"
_VERBS = {("divid", "by"): "/", ("multipl", "by"): "*", ("multipl", "and"): "*"}
_VERBS |= {("add", "and"): "+", ("add", "to"): "+", ("subtract", "from"): "-"}


def _in_symbols(found: re.Match[str]) -> str:
    """Write "divide 12 by 4 to get 3" as "12 / 4 = 3"."""
    verb, first, link, second = found[1].lower(), found[2], found[3], found[4]
    operator = _VERBS.get((verb, link))
    if operator is None:
        return found[0]
    first, second = (second, first) if operator == "-" else (first, second)
    return f"{verb}: {first} {operator} {second} = "


# Each wording of an equality, after a word without which it need not be looked for.
_SPOKEN: dict[str, Rule] = {
    "remainder|R": (
        rf"(?<![-+*/^\d.,])(?<![-+*/^] ){_WHOLE}(?:/|divided by|by) *{_WHOLE}"
        rf"(?:=|is|gives|equals|:)(?: us)?(?: a)?(?: quotient(?: of| =)?)? *{_WHOLE},? *"
        rf"(?:(?:with|and) (?:a )?)?(?:remainder|R)(?: of| =)? *{_WHOLE}{_ENDS}",
        r"; \1 = \2 * \3 + \4 ; ",
    ),
    "ivid|ultipl|[Aa]dd|ubtract": (
        rf"\b([Dd]ivid|[Mm]ultipl|[Aa]dd|[Ss]ubtract)(?:e|es|y|ies|s|ying|ing)? {_AMOUNT} "
        rf"(by|and|to|from) {_AMOUNT},? "
        r"(?:which |to |we |and )?(?:gets?|gives?|giving|getting|is|equals)(?: us)? "
        r"(?=\$?\d[\d,.]{0,30}(?![\d,.]| ?[-+*/=x]))",
        _in_symbols,
    ),
    "GCD|LCM|gcd|lcm": (
        rf"(?i)\b(gcd|lcm)\)? of +{_WHOLE} *and +{_WHOLE},? *(?:which )?is +(?=\$?\d)",
        r"; \1(\2, \3) = ",
    ),
    "binary": (
        rf"(?<![-+*/^] )(?:binary \w+ of (?:the number )?{_WHOLE}|\b{_WHOLE}(?:in|to) binary )"
        r"(?:is|gives|yields)(?: us)?:? +\$?([01]{2,200})\b(?! [01])",
        r"; \1\2 = 0b\3",
    ),
    "0x": (r"(?<=[\da-fA-F]) in (?:decimal|hexadecimal|hex) is (?=-?\d)", " = "),
}
_SPEAKS = re.compile("|".join(_SPOKEN))
_WORKING = re.compile(r"[^,;:<>⇒]*[\w)!] ?[-+*/^(][^,;:<>⇒]*")
_WORKS_ON = re.compile(
    r"(?i)(?!.*\b(?:if|for|when|case|substitut))"
    r"[a-z ,]{0,40}(?:simplif|calculat|evaluat|comput|expand|combin)[a-z ,]{0,60}:"
)
_POLYNOMIAL = re.compile(r"(?=.*[a-z]\^)(?!.*[a-z]{2})[-+*/^() \da-z]+\.?")
_LONGEST = 2000  # characters of a line that may be continued
_NAME = re.compile(r"[^\d]{1,80}|[A-Za-z][^+*]{1,80}")


@lru_cache(maxsize=256)
def as_arithmetic(text: str) -> str:
    if _IS_TYPESET.search(text):
        text = rewritten(plain(rewritten(text, _BEFORE_PLAIN + _LATEX)), _SIGNS)
        text = text.translate(_KEYS).replace("\\", " ")
    else:
        text = plain(text)
    return _CONTINUED.sub(" ", text) if "\n" in text else text


def statements(step: str) -> list[str]:
    """The sentences and lines of a step."""
    parts = [part for line in as_arithmetic(step).split("\n") for part in split_sentences(line)]
    return [rewritten(part, _SPOKEN.values()) if _SPEAKS.search(part) else part for part in parts]


def continued(steps: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Each step's statements. "Cost = 3 * 4", then "Cost = 14" or "= 14", is one chain."""
    name = working = last = ""
    for at, step in enumerate(steps):
        texts: list[str] = []
        for text in statements(step):
            if working and _WORKS_ON.fullmatch(text):
                yield from ((at, done) for done in [*texts, text])
                texts = []
                continue
            if working and last.endswith(("=", "+", "-", "*")):
                text = (
                    f"{texts.pop()} {text}"
                    if texts
                    else f"{name or '?'} = {last.rpartition('=')[2] or f'{working} ='} {text}"
                )
            elif working and (link := _link(text, name, working)):
                text = (texts.pop().rstrip(".,") if texts else f"{name or '?'} = {working}") + link
            texts.append(last := text)
            start, *sides = re.split("[=≈]", text.rstrip("=., "))
            name = (
                start.rpartition(": ")[2].strip()
                if len(sides) == 1 or (JOINED in text and "≈" not in text)
                else ""
            )
            name = name if _NAME.fullmatch(name) else ""
            working = (sides[-1] if sides else start.rpartition(": ")[2]).strip()
            working = working if len(text) < _LONGEST and _WORKING.fullmatch(working) else ""
        yield from ((at, text) for text in texts)


def _link(text: str, name: str, working: str) -> str:
    """The sign and the sides by which a line goes on from the working before it, if it does."""
    start, equals, rest = text.partition("=")
    if not equals:  # a bare formula, which may be the last one rewritten
        rest = text.rpartition(": ")[2]
        return f" {JOINED} {rest}" if all(map(_POLYNOMIAL.fullmatch, (working, rest))) else ""
    if not start.strip():
        return f" ={rest}"
    start = start[words.end() :] if (words := _WORKS_ON.match(start)) else start
    # Two lines that differ only in their signs are two roots, and not one chain.
    is_twin = re.sub("[-+ ]", "", rest).startswith(re.sub("[-+ ]", "", working))
    is_same = start.strip() == name != "" or start.rstrip().endswith(":")
    return f" {JOINED}{rest}" if is_same and not is_twin else ""
