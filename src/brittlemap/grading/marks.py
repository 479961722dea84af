"""How an answer is set apart from the text around it: boxes, tags, words and emphasis."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from brittlemap.text.mathematics import outermost

Mark = Literal["json", "box", "tag", "####", "words"]  # words such as `the answer is`
LONGEST = 4000  # characters in an answer

_BOX = re.compile(r"\\(?:boxed|fbox|framebox)\s{0,3}(?:\{|(?<=\s)([^\s${}]{1,40}))")
_BRACE = re.compile(r"\\.|[{}]")
ASKS_FOR_BOX = r"\\boxed(?!\s*\{)|\\boxed\{+[\s.]*(?:[A-Za-z_<> ]{4,})?\}"  # not a worked example
_TAGGED = re.compile(
    rf"[<\[](answer|final_answer)[>\]]((?:(?![<\[]\1[>\]]).){{0,{LONGEST}}}?)[<\[]/\1[>\]]",
    re.S | re.I,
)
_IN_OTHER_LANGUAGES = r"""
    \b(?:antwort|respuesta|réponse|resposta|risposta|antwoord|jawaban|jibu|ответ|उत्तर)
    (?:\ (?:final|correct)[ae]?)?[*_]{0,2}\s?(?:(?:ist|lautet|es|est|é|è|is|ni)\b\ ?:?|:)
  | (?:答案|答え|正解|정답|답)[*_]{0,2}\ ?(?:[是为為は은]\ ?[:：]?|[:：])"""
ANNOUNCEMENT = re.compile(
    r"""(?: \banswer(?:\ to\ [\w ]{1,30}?)?[*_]{0,2}\ ?
            (?:(?:is|(?:would|should|must|will)\ be)\b(?!\ not\b|n't)
               (?:,?\ (?:therefore|thus|then|indeed|clearly)\b,?)?[*_]{0,2}\ ?:?|[:=：]
              |[-–](?=\ \(?(?-i:[A-Z])\b))
          | \b(?:correct|right|best)\ (?:option|choice)(?:\ is\b:?|:)
          | \b(?:answers|(?:correct|right)\ (?:options|choices))(?:\ are\b:?|:)
          | """
    + _IN_OTHER_LANGUAGES
    + r"""| ^[\#*\ ]{1,8}(?:final\ )?answer[*\ ]{0,3}$
          | \#{4}(?=\ ?(?:-?\$?\d[\d,./]*+[^\n.:]{0,15}|[A-J])\s*+$) )
        (?:[*_]{1,2}(?=\s))?\s*+""",
    re.I | re.X | re.M,
)
# Any mark, even one that is still open.
ANSWERED = re.compile(
    r"^\#{4}\ ?\S+$|\\boxed(?!\{\})|</answer>|\b(?:final|the)\ answer\ is"
    rf"|^\W{{0,3}}(?:answer|A):[^\n]{{1,30}}$|(?:{_IN_OTHER_LANGUAGES})(?=[^\n]{{1,40}}$)",
    re.M | re.I | re.X,
)
_TAG = re.compile(r"</?(?i:answer|final_answer|solution|output)>|\[/?(?:ANSWER|THOUGHT)\]")
_BARE_ANSWER = re.compile(
    r"^#### ?-?\$?[\d,./]+[ \t\r]*$|<answer>\s*+[^\s<]{1,40}\s*(?:</answer>|\Z)", re.M
)
_AND = re.compile(
    r"(?:[\s$,]|\\[][(),]|\\q?quad|\\text|[{}]|\b(?:and|or|maybe|possibly|perhaps)\b|\b[a-z] ?=)+"
)
_PLACEHOLDER = re.compile(
    r"[$<\[{(]{0,2}(?:(?:your|the|final)[ _]){0,2}(?:letters?|answer|option|choice|number)"
    r"(?:[ _]here)?[>\]})]{0,2}(?:['\"`’”].*|[.)\s]*)|_{2,}|\.{3}|one of A, B.*",
    re.I,
)
_WRAPPERS = {"**": "**", "`": "`", '"': '"', "$$": "$$", "$": "$", r"\(": r"\)", r"\[": r"\]"}


class Marked(NamedTuple):
    mark: Mark
    content: str
    end: int  # where the mark ends in its text


@lru_cache(maxsize=4096)
def bare(text: str) -> str:
    """An answer without the emphasis, formula delimiters and full stop around it."""
    text = text.strip().removesuffix(".").removesuffix("。").strip()
    for left, right in _WRAPPERS.items():
        inner = text[len(left) : -len(right)]
        if text.startswith(left) and text.endswith(right) and inner and left not in inner:
            text = inner.strip().removesuffix(".")
    return text


def is_placeholder(answer: str) -> bool:
    """Whether it only repeats the form that was asked for, as `$LETTER` or `answer here` do."""
    return bool(_PLACEHOLDER.fullmatch(answer.strip()))


def boxed(content: str) -> str:
    return rf"\boxed{{{content}}}"


def last_box(text: str, *, several: bool = False) -> Marked | None:
    """The last \\boxed{}, with the contents of those in a list with it.

    Where `several` values were asked for, words may stand between their boxes.
    """
    boxes = [box for start in list(_BOX.finditer(text))[-20:] if (box := _box(start))]
    if not boxes:
        return None
    content, start, end = boxes.pop()
    contents = [content]
    several &= not re.search(r",|\\pm", re.sub(r"\(.*\)", "", content))
    while boxes and len(gap := text[boxes[-1][2] : start]) < (400 if several else 200):
        if not several and not _AND.fullmatch(gap):
            break
        content, start, _ = boxes.pop()
        contents.insert(0, content)
    return Marked("box", ", ".join(dict.fromkeys(contents)), end)


def enclosed(text: str, *, several: bool = False) -> Marked | None:
    """The last answer in a box or in <answer> tags."""
    marked = [Marked("tag", tag[2].strip(), tag.end()) for tag in _TAGGED.finditer(text)]
    marked = [found for found in marked if not is_placeholder(found.content)]
    if box := last_box(text, several=several):
        marked.append(box)
    return max(marked, key=lambda found: found.end, default=None)


def last_mark(text: str) -> Marked | None:
    """The last box or tag, or else the last announcement, with the rest of its line."""
    if marked := enclosed(text):
        return marked
    if text.rstrip().lower().endswith("</answer>"):  # which the prompt may have opened
        return Marked("tag", "", len(text))
    *_, last = [None, *ANNOUNCEMENT.finditer(text)]
    if not last:
        return None
    mark: Mark = "####" if last[0].strip() == "####" else "words"
    return Marked(mark, text[last.end() :].partition("\n")[0], last.end())


def unmarked(text: str) -> str:
    """Without its tags, and without a bare answer after `####` or in tags, which is no step."""
    if "####" in text or "<answer>" in text:
        text = _BARE_ANSWER.sub("", text)
    return _TAG.sub("\n", text)


def _box(start: re.Match[str]) -> tuple[str, int, int] | None:
    """A box's content and span, unless it is empty or never closed."""
    if start[1]:
        return start[1].rstrip(".,"), *start.span()
    braces = _BRACE.finditer(start.string, start.end() - 1, start.end() + LONGEST)
    if not (closer := next(outermost(braces), None)):
        return None
    content = start.string[start.end() : closer.start()].strip()
    return (
        None if not content or is_placeholder(content) else (content, start.start(), closer.end())
    )
