"""Find the final answer in free text.

The gold answer's kind (a number, a letter, something else) says what to look for. Its value is
never consulted, so a reply is not right merely for mentioning it.
"""

import re
from typing import Literal

from brittlemap.reading.quantities import NUMBER, SCALES, SPELT, plain, read_quantity, value_of
from brittlemap.reading.sentences import split_sentences

Kind = Literal["number", "choice", "other"]

_BOX = re.compile(r"\\(?:boxed|fbox|framebox)\s{0,3}(?:\{|(?<=\s)([^\s${}]{1,40}))")
_TAGGED = re.compile(r"<(answer|final_answer)>((?:(?!<\1>).){0,2000}?)</\1>", re.S | re.I)
_ANNOUNCED = re.compile(
    r"""(?: \banswer(?:\ to\ [\w ]{1,30}?)?[*_]{0,2}\ ?
            (?:(?:is|(?:would|should|must|will)\ be)\b(?!\ not\b|n't)[*_]{0,2}\ ?:?|[:=：])
          | \b(?:correct|right|best)\ (?:option|choice)(?:\ is\b:?|:)
          | ^[\#*\ ]{1,8}(?:final\ )?answer[*\ ]{0,3}$
          | \#{4}(?=\ ?(?:-?\$?\d[\d,./]*+[^\n.:]{0,15}|[A-J])\s*+$) )
        (?:[*_]{1,2}(?=\s))?\s*+""",
    re.I | re.X | re.M,
)
_LETTER = re.compile(
    r"(?:(?i:option|choice|letter) )?(?:[(\[]([A-Ja-j])[)\]]|([A-J])(?=[.):,]| -| is\b| because|\Z)"
    r"|([a-j])[.)]?\Z)"
)
_NAMED_LETTER = re.compile(
    r"(?:(?i:option|choice|choose|pick|select|go with|it's|it is|must be) [(*]{0,3}|\*\*\(?|(?<!\w)\()"
    r"([A-J])\b(?!')|\b([A-J])\)? is (?:the )?(?:correct|right|best)"
)
_MORE_LETTERS = re.compile(r"\(?[A-J]\)?(?:(?:,? (?:and|or) |, ?|/)\(?[A-J]\b\)?)+\.?")
_FORMULA = re.compile(r"\$\$([^$]+)\$\$|\$([^$]+)\$(?!\d)|\\\((.{1,500}?)\\\)|\\\[(.{1,900}?)\\\]")
_SYMBOLIC = re.compile(r"\\[a-zA-Z]|[\^√π∞]|\bsqrt|\bpi\b|\d[a-fi-jn-rt-z]\b")
_PROSE = re.compile(r"(?<![\\a-zA-Z{])(?!sqrt|sin|cos|tan|log|and|frac)[a-zA-Z]{3,}")
_EMPHASIS = re.compile(r"\*\*([^*\n]{1,80})\*\*")
_CONCLUSION = re.compile(r"(?:so|therefore|thus|hence|in total|finally|in conclusion)\b", re.I)
_ASIDE = re.compile(
    r"(?:note|check|verif|to (?:check|verify)|double.check|p\.?s\b|let me know)", re.I
)
_GIVES_UP = re.compile(
    r"\b(?:can ?not|can't|unable to|impossible to|not possible to) (?:be )?(?:determine|solve|answer"
    r"|calculate|help|assist)|\bnot enough information|\bdo(?:n't| not) know",
    re.I,
)
_TAIL = 4000  # an answer is looked for in this many characters


def kind_of(gold: str) -> Kind:
    if re.fullmatch(r"[A-J]|\([A-Ja-j]\)|[A-J][.)]|[a-d]", gold.strip()):
        return "choice"
    return "number" if read_quantity(gold) else "other"


def last_box(text: str) -> tuple[str, int] | None:
    """The content of the last closed, non-empty \\boxed{}, and where it ends."""
    for box in reversed(list(_BOX.finditer(text))[-20:]):
        if box[1]:
            return box[1].rstrip(".,"), box.end()
        depth = 1
        for brace in re.finditer(r"\\.|[{}]", text[box.end() : box.end() + _TAIL]):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if depth == 0:
                if content := text[box.end() : box.end() + brace.start()].strip():
                    return content, box.end() + brace.end()
                break
    return None


def marked_answer(text: str) -> tuple[str, int] | None:
    """The last answer in a box or in <answer> tags, and where it ends."""
    marked = [(tag[2].strip(), tag.end()) for tag in _TAGGED.finditer(text)]
    if box := last_box(text):
        marked.append(box)
    return max(marked, key=lambda found: found[1], default=None)


def find_answer(text: str, question: str = "", kind: Kind | None = None) -> str:
    """The answer that a text marks or announces last, or else the one that it concludes with."""
    marked, marked_end = marked_answer(text) or ("", 0)
    for announcement in reversed(list(_ANNOUNCED.finditer(text, marked_end))[-20:]):
        sentence = _first_sentence(text[announcement.end() : announcement.end() + _TAIL])
        answer = stated_answer(sentence, question, kind, announced=True)
        if answer and _fits(answer, kind or (kind_of(marked) if marked else None)):
            return answer
    if marked:
        return stated_answer(marked, question, kind)
    return _concluded(text.strip()[-_TAIL:], question, kind)


def stated_answer(
    text: str, question: str = "", kind: Kind | None = None, *, announced: bool = False
) -> str:
    """The answer within what a model gave as its answer, which may be a whole sentence."""
    if box := last_box(text):
        text = box[0]
    text = bare(text)
    if len(text) > _TAIL:
        return text
    if kind in ("choice", None) and (letter := choice_letter(text)):
        return letter
    if read_quantity(text):
        return _in_asked_scale(text, question)
    if kind == "choice":
        return _named_letter(text) or text
    if not _PROSE.search(_FORMULA.sub("", text)) or is_hedged(text):
        return text
    if kind == "other" or _SYMBOLIC.search(plain(text)):
        return _last_formula(text) or text
    leading = NUMBER.match(plain(text)) if announced and "=" not in text else None
    return (leading[0] if leading else _chosen_number(text, question)) or text


def bare(text: str) -> str:
    """An answer without the emphasis, formula delimiters and full stop around it."""
    text = text.strip().removesuffix(".").strip()
    for left, right in [("**", "**"), ("`", "`"), ('"', '"'), ("$$", "$$"), ("$", "$")] + [
        (r"\(", r"\)"),
        (r"\[", r"\]"),
    ]:
        inner = text[len(left) : -len(right)]
        if text.startswith(left) and text.endswith(right) and inner and left not in inner:
            text = inner.strip().removesuffix(".")
    return text


def choice_letter(text: str) -> str:
    """The one option that an answer such as `B`, `(b)` or `B) Paris` names, or ""."""
    text = plain(bare(text)).strip("* ")
    found = None if _MORE_LETTERS.match(text) else _LETTER.match(text)
    return "".join(found.groups("")).upper() if found else ""


def is_hedged(text: str) -> bool:
    """Whether an answer offers two numbers, as in `12 or 13`."""
    return bool(
        re.search(r"^(?:either |between )?\W?[\d,.]+ (?:or|to|and) \W?\d[\d,.]*(?![\d/])", text)
    )


def _fits(answer: str, kind: Kind | None) -> bool:
    if kind == "number":
        return bool(re.search(r"\d", answer) or read_quantity(answer))
    if kind == "choice":
        return bool(choice_letter(answer)) or len(answer.split()) <= 6
    return not answer.endswith(":") and not re.match(r"(?:correct|right|as follows)\b", answer)


def _first_sentence(text: str) -> str:
    line = text.partition("\n")[0].strip()
    if re.fullmatch(r"\d+\.|\(?[A-Ja-j][.)].*", line):  # not list markers here
        return line
    if found := re.match(r"(\d+)\. ", line):
        return found[1]
    return next(iter(split_sentences(text[:1000])), "")


def _concluded(text: str, question: str, kind: Kind | None) -> str:
    if kind in ("choice", None) and (letter := choice_letter(text) if len(text) < 200 else ""):
        return letter
    if kind == "choice":
        lines = text.splitlines() or [""]
        alone = [line for line in (lines[-1], lines[0]) if len(line) < 9 and choice_letter(line)]
        return choice_letter(alone[0]) if alone else _named_letter(text) or _short(text)
    if read_quantity(text) and len(text.split()) < 3:
        return bare(text)
    sentences = split_sentences(text)
    if kind == "other":
        return stated_answer(sentences[-1], question, kind) if sentences else ""
    last_line = text.rpartition("\n")[2]
    for emphasised in reversed(_EMPHASIS.findall(last_line)):
        if len(NUMBER.findall(plain(emphasised))) == 1 and not re.match(r"(?i)step", emphasised):
            return _chosen_number(emphasised, question)
    for sentence in reversed(sentences):
        if _GIVES_UP.search(sentence):
            return ""
        if _ASIDE.match(sentence.lstrip("(*_")):
            continue
        formula = _last_formula(sentence)
        if formula and _SYMBOLIC.search(plain(formula)):
            return formula
        if number := _chosen_number(sentence, question, spelt=sentence is sentences[-1]):
            return number
    return ""


def _short(text: str) -> str:
    return bare(text) if len(text.split()) <= 12 and not _GIVES_UP.search(text) else ""


def _named_letter(text: str) -> str:
    for sentence in reversed(re.split(r"\n|(?<=[a-z]\.) ", text)):
        if (
            re.search(r"\b(?:not|incorrect|wrong)\b|n't", sentence)
            and "correct" not in sentence.split()
        ):
            continue
        if named := _NAMED_LETTER.findall(sentence):
            return "".join(named[-1])
    return ""


def _last_formula(text: str) -> str:
    formulas = ["".join(parts) for parts in _FORMULA.findall(text)]
    if not formulas or len(_PROSE.findall(re.sub(r"\{[^{}]*\}", "", formulas[-1]))) > 1:
        return ""
    return bare(formulas[-1].rpartition("=")[2])


def _chosen_number(sentence: str, question: str, *, spelt: bool = True) -> str:
    """The number that a sentence arrives at, as opposed to those that it repeats or explains."""
    text = plain(sentence)
    outside = re.sub(r"\([^()]*\)", " ", text)
    text = outside if NUMBER.search(outside) else text
    head, equals, result = text.rpartition("=")
    if equals and (first := NUMBER.search(result)):
        later = re.split(r"\b(?:so|therefore|thus|which|leaving|giving)\b", result, maxsplit=1)
        if len(later) == 1 or not NUMBER.search(later[1]):
            return _in_asked_scale(first[0], question)
        text = later[1]
    main = re.split(r",? \b(?:because|since|not|rather than|instead of)\b", text, maxsplit=1)[0]
    numbers = list(NUMBER.finditer(main)) or list(NUMBER.finditer(text))
    if not numbers:
        words = [found[0] for found in SPELT.finditer(text) if found[0].lower() != "one"]
        return words[-1] if words and spelt else ""
    if len(numbers) > 1:
        given = {value_of(number) for number in NUMBER.finditer(plain(question))}
        given |= {read_quantity(word) for word in SPELT.findall(question)}
        numbers = [number for number in numbers if value_of(number) not in given] or numbers
        numbers = [number for number in numbers if not _is_condition(number)] or numbers
    return _in_asked_scale(numbers[-1][0], question)


def _is_condition(number: re.Match[str]) -> bool:
    """Whether a number says when or for how many, as in `after 3 weeks`."""
    before = number.string[max(0, number.start() - 20) : number.start()]
    words = r"\b(?:in|after|for|over|of the|out of|per|every|all|the|these|those|within|on|from) $"
    return bool(re.search(words, before, re.I))


def _in_asked_scale(answer: str, question: str) -> str:
    """`5 million` is 5 when the question asks how many million."""
    for scale in SCALES:
        if scale in answer and re.search(rf"(?:how many|\bin) {scale}", question, re.I):
            return answer.replace(f" {scale}", "")
    return answer
