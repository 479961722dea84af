"""Find the final answer in free text.

The gold answer's kind (a number, an option, a time) says what to look for. Its value is never
consulted, so a reply is not right merely for mentioning it.
"""

import re
from collections.abc import Iterator

from brittlemap.grading.kinds import Kind, clock, kind_of, literal, numeral, option
from brittlemap.grading.kinds.text import predicate, yes_or_no
from brittlemap.grading.marks import ANNOUNCEMENT, LONGEST, bare, enclosed, is_placeholder, last_box
from brittlemap.grading.results import (
    NEARLY,
    hedge_in,
    in_asked_scale,
    result_in,
    spelt_fraction,
    spelt_result,
)
from brittlemap.text.mathematics import without_html
from brittlemap.text.numbers import NUMBER, plain_numbers, read_quantity
from brittlemap.text.sentences import split_sentences

_FORMULA = re.compile(r"\$\$([^$]+)\$\$|\$([^$]+)\$(?!\d)|\\\((.{1,500}?)\\\)|\\\[(.{1,900}?)\\\]")
_SYMBOLIC = re.compile(r"\\[a-zA-Z]|[\^√π∞{±]|\bsqrt|\bpi\b|\d[a-fi-jn-rt-z]\b")
_PROSE = re.compile(r"(?<![\\a-zA-Z{\d])(?!sqrt|a?sin|a?cos|a?tan|log|exp\b|and|frac)[a-zA-Z]{3,}")
OTHER_SCRIPT = re.compile(r"[\u0400-\u1cff\u3040-\ud7af]{2}")  # Cyrillic to Korean; not Greek
_EMPHASIS = re.compile(r"\*\*([^*\n]{1,80})\*\*")
_CONCLUSION = re.compile(r"(?:so|therefore|thus|hence|in total|finally|in conclusion)\b,? ?", re.I)
_ASIDE = re.compile(
    r"[(*_]*(?:note|check|verif|to (?:check|verify)|double.check|p\.?s\b|let me know|i hope)", re.I
)
GIVES_UP = re.compile(
    r"\b(?:can ?not|can't|unable to|impossible to|not possible to) (?:be )?(?:determine|solve"
    r"|answer|calculate|help|assist)|\bnot enough information|\bdo(?:n't| not) know",
    re.I,
)
_BOUND = re.compile(
    rf"(?:(?:less|more|fewer|greater) than|at (?:least|most)|not|{NEARLY}) "
    r"|(?!over \S+ (?:minute|hour|day|week|month|year)s)"  # a span of time
    r"(?:under|below|over|above|up to|before) \$?\d\S*(?: \S+)?\Z",
    re.I,
)
_ASKED_BOUNDS = {"at least ": "least|minimum|fewest", "at most ": "most|maximum|greatest"}
_LISTED = re.compile(r"(?:[-*•] \**\(?[A-J](?:[).:].*|\**)(?:\n|\Z))+")
_WORKING = re.compile(r"(?:let(?:'s| us| me)|first,|to (?:find|solve|answer)|step 1|we need)", re.I)
_QUOTES_FORM = re.compile(r"\b(?:form|format|template|instruct\w+)\b[^\n.]*['\"`“‘]\Z", re.I)
_SUPPOSES = re.compile(r"\b(?:if|otherwise|had)\b[^\n.]*\Z", re.I)
_OR = re.compile(r"(?:[\s$*.,(]|\\[)\]])*+(or\b[^\n]{1,60})", re.I)
_CONCEDES = re.compile(
    r"""(?: \b(?:(?:could|might|may)\ also\ be|[Aa]lternatively,)\ (\S+(?:\ [a-z]+)?)
          | (?<!\S)(\S+)\ (?:is|could|might|may)\ also\ (?:be\ )?
            (?:possible|acceptable|plausible|correct|right|valid) )[.)]*\Z""",
    re.X,
)


def find_answer(text: str, question: str = "", kind: Kind | None = None) -> str:
    """The answer that a text marks or announces last, or else the one that it concludes with.

    A text that ends by conceding another answer has hedged.
    """
    text = text if kind in ("literal", "exact", "text") else without_html(text)
    answer = _given_last(text, question, kind)
    if kind in ("number", "option") and (other := _CONCEDES.search(text.strip()[-100:])):
        return _hedged(answer, f"or {other[1] or other[2]}", question, kind)
    return answer


def _hedged(answer: str, other: str, question: str, kind: Kind) -> str:
    both = f"{answer} {_first_sentence(other, kind)}"
    return (hedge_in(both) if kind == "number" else option.letters(both, question)) or answer


def _given_last(text: str, question: str, kind: Kind | None) -> str:
    _, marked, marked_end = enclosed(text, several=kind == "several") or (None, "", 0)
    sought = kind or (kind_of(marked) if marked else None)
    for answer in _announced(text, marked_end, question, kind):
        if _fits(answer, sought) or numeral.fits(answer, question):
            return answer
    if not marked:
        return "" if kind == "exact" else _concluded(text.strip()[-LONGEST:], question, kind)
    answer = stated_answer(marked, question, kind)
    if kind == "option" and not option.letters(answer, question):  # the box holds the working
        earlier = _announced(text, 0, question, kind)
        announced = (one for one in earlier if option.letters(one, question))
        return option.named_in(text[marked_end:], question) or next(announced, answer)
    if kind in ("number", "option") and (other := _OR.match(text, marked_end)):
        return _hedged(answer, other[1], question, kind)
    return answer


def stated_answer(text: str, question: str = "", kind: Kind | None = None) -> str:
    """The answer within what a model gave as its answer, which may be whole sentences."""
    if kind == "literal" and literal.read(text) is not literal.UNREAD:
        return text.strip()
    if box := last_box(text, several=kind == "several"):
        text = box.content
    if kind == "literal":
        return literal.stated(text)
    text = bare(text) or text.strip()
    if len(text) > LONGEST or kind in ("exact", "text"):
        return text
    if kind == "number" and not text.isdigit() and numeral.fits(text, question):
        return text
    if kind == "option":
        return option.letters(text, question) or option.named_in(text, question) or text
    if kind is None and re.match(r"\W*\w(?:\W*\Z|[).:])|Opt", text) and option.letters(text):
        return option.letters(text)
    if kind == "yes_no":
        return _yes_or_no([text]) or text
    for bound, asked in _ASKED_BOUNDS.items():
        if text.lower().startswith(bound) and re.search(rf"(?i)\b(?:{asked})\b", question):
            text = text[len(bound) :]
    if _BOUND.match(text):
        return text
    if fraction := spelt_fraction(text, question):
        return fraction
    if kind == "time":
        return clock.time_in(text) or text
    if read_quantity(text):
        return in_asked_scale(text, question)
    if kind == "number" and OTHER_SCRIPT.search(text) and not _is_symbolic(text):
        is_clear = len(NUMBER.findall(plain_numbers(text.rpartition("=")[2]))) == 1
        return result_in(text) if is_clear else text  # only English tells which is the result
    if not _PROSE.search(_FORMULA.sub("", text)) and not re.search(r"=.*\d,? or [\d.]+%\Z", text):
        return text
    if kind == "several":
        return predicate(text)
    if kind == "formula" or _is_symbolic(text):
        return _last_formula(text) or predicate(text)
    sentences = [one for one in split_sentences(text) if NUMBER.search(plain_numbers(one))]
    if not sentences:
        return text if " or " in text else spelt_result(text) or text
    is_worked = "=" in text or _CONCLUSION.match(sentences[-1])
    sentence = sentences[-1 if is_worked else 0]
    return hedge_in(sentence) or result_in(sentence, question, stated=True) or text


def _announced(text: str, start: int, question: str, kind: Kind | None) -> Iterator[str]:
    """What follows each `Answer:` or `the answer is`, from the last to the first."""
    for found in reversed(list(ANNOUNCEMENT.finditer(text, start))[-20:]):
        rest = text[found.end() : found.end() + LONGEST]
        sentence = _first_sentence(rest, kind)
        before = text[max(0, found.start() - 60) : found.start()]
        is_supposed = "would" in found[0] and _SUPPOSES.search(before)
        if is_supposed and (start or ANNOUNCEMENT.search(text, 0, found.start())):
            continue  # it has answered, and says what else might have been
        is_form = _QUOTES_FORM.search(before) or is_placeholder(sentence)
        if is_form or _heads_working(found, sentence, rest):
            continue
        if rest.startswith(sentence) and (other := _OR.match(rest, len(sentence))):
            sentence = f"{bare(sentence)} or{_first_sentence(other[1], kind)[2:]}"
        if answer := stated_answer(sentence, question, kind):
            yield answer


def _heads_working(label: re.Match[str], sentence: str, rest: str) -> bool:
    """A reply may open with `Answer:` and only then begin to reason."""
    later = rest[len(sentence) :].strip()
    if not later or ":" not in label[0] or label.string[: label.start()].strip("*# \n"):
        return False
    is_prose = "=" in sentence or (len(sentence.split()) > 3 and not NUMBER.match(sentence))
    concludes = "=" in later or re.search(r"\b(?:So|Therefore|Thus|Hence)\b.*\d", later)
    goes_on = concludes and not re.match(r"\W*(?:explanation|reason|because)", later, re.I)
    return bool(_WORKING.match(sentence) or (is_prose and goes_on and NUMBER.search(sentence)))


def _fits(answer: str, kind: Kind | None) -> bool:
    if kind in ("number", "time"):
        is_numeric = answer[0].isnumeric() or re.search(r"\d|noon|midnight", answer)
        return bool(is_numeric or read_quantity(answer))
    if answer.endswith(":") or re.match(r"(?:correct|right|as follows)\b", answer):
        return False
    return kind != "option" or len(answer.split()) <= 6 or bool(re.match(r"[A-Z]\b", answer))


def _first_sentence(text: str, kind: Kind | None) -> str:
    if fenced := re.match(r"```\w*\n(.*?)\n```", text, re.S):
        return fenced[1]
    if kind == "option" and (listed := _LISTED.match(text)):
        return ", ".join(re.findall(r"^\W+(\w)", listed[0], re.M))
    line = text.partition("\n")[0].strip()
    if kind == "literal":
        return literal.literal_in(line, first=True) or line
    if re.fullmatch(r"\d+\.|\(?[A-Za-z][.)].*|[\W_]{1,200}", line) and line not in ("$$", r"\["):
        return line  # not a list marker here
    if found_number := re.match(r"(\d+)\. ", line):
        return found_number[1]
    return next(iter(split_sentences(text[:1000])), "")


def _concluded(text: str, question: str, kind: Kind | None) -> str:
    if kind == "option":
        lines = text.splitlines() or [""]
        short = [line for line in (lines[-1], lines[0]) if len(line) < 9]
        opening = [text] if len(text) < 200 and re.match(r"\W*\w[).:,]|\W*\w\W*\Z", text) else []
        alone = filter(None, (option.letters(line, question) for line in [*short, *opening]))
        return next(alone, "") or option.named_in(text, question) or _short(text)
    if kind is None and len(text) < 200 and re.match(r"\W*[A-Ja-j](?:\W*\Z|[).:] )", text):
        return stated_answer(text)
    if kind == "literal":
        return _concluded_literal(text)
    if numeral.fits(last := predicate(text.rpartition("\n")[2]), question):
        return last
    if read_quantity(text) and len(text.split()) < 3:
        return bare(text)
    sentences = split_sentences(text)
    if kind == "yes_no":
        return _yes_or_no(sentences) or _short(text)
    sentences = [sentence for sentence in sentences if not _ASIDE.match(sentence)]
    if kind == "time":
        return next(filter(None, map(clock.time_in, reversed(sentences))), "") or _short(text)
    if kind in ("formula", "several", "text"):
        last = _CONCLUSION.sub("", sentences[-1], count=1) if sentences else _short(text)
        answer = stated_answer(last, question, kind)
        return answer if kind == "text" else predicate(answer)
    return _concluded_number(text, sentences, question)


def _concluded_number(text: str, sentences: list[str], question: str) -> str:
    last_line = text.rpartition("\n")[2]
    for bold in reversed(list(_EMPHASIS.finditer(last_line))):
        is_label = re.search(r"^Step|:\Z", bold[1]) or re.search("^:|=", last_line[bold.end() :])
        is_number = len(NUMBER.findall(plain_numbers(bold[1]))) == 1 and not _is_symbolic(bold[1])
        if is_number and not is_label:
            return hedge_in(last_line) or result_in(bold[1], question)
    for sentence in reversed(sentences):
        if GIVES_UP.search(sentence):
            return ""
        for formula in (_last_formula(sentence), predicate(sentence).rpartition("=")[2].strip()):
            is_formula = _is_symbolic(formula) or re.search(r"\\times|\\cdot|\\div", formula)
            if is_formula and not _PROSE.search(plain_numbers(formula)):
                return formula
        if number := hedge_in(sentence) or result_in(sentence, question):
            return number
        if sentence is sentences[-1] and _CONCLUSION.match(sentence) and spelt_result(sentence):
            break
    return spelt_result(sentences[-1]) if sentences else ""


def _concluded_literal(text: str) -> str:
    if literal.read(whole := literal.stated(text)) is not literal.UNREAD:
        return whole
    lines = [line for line in text.splitlines() if line.strip("` ") and not _ASIDE.match(line)]
    return next(filter(None, map(literal.literal_in, reversed(lines[-3:]))), "") or _short(text)


def _yes_or_no(sentences: list[str]) -> str:
    """The verdict that the last sentence ends or starts with, or the first starts with."""
    if not sentences:
        return ""
    last = sentences[-1]
    parts = [predicate(last), last.rpartition(", ")[2], last, sentences[0]]
    return next(filter(None, map(yes_or_no, parts)), "")


def _short(text: str) -> str:
    return bare(text) if len(text.split()) <= 12 and not GIVES_UP.search(text) else ""


def _is_symbolic(text: str) -> bool:
    """Whether its mathematics is more than numbers, such as `0x1f` and `2×10^5`."""
    digits = NUMBER.sub(
        lambda n: "0" if n.lastgroup in ("prefixed", "base", "power") else n[0], plain_numbers(text)
    )
    return bool(_SYMBOLIC.search(digits))


def _last_formula(text: str) -> str:
    formulas = list(_FORMULA.finditer(text))
    if not formulas:
        return ""
    last = "".join(formulas[-1].groups(""))
    if len(_PROSE.findall(re.sub(r"\{[^{}]*\}", "", last))) > 1:
        return ""
    if len(formulas) > 1 and re.search(r"\bor\b", text[formulas[-2].end() : formulas[-1].start()]):
        return text[formulas[-2].start() : formulas[-1].end()]
    return bare(last.rpartition("=")[2])
