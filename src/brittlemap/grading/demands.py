"""The form in which a prompt asks for the answer, and whether a reply keeps to it."""

import re

from brittlemap.grading.marks import ASKS_FOR_BOX, boxed
from brittlemap.grading.replies import Reply

_TAG = re.compile(r"<((?:final_)?answer|solution)>", re.I)
# A blank to fill in, as in `$LETTER`, `<number>` or a quoted `X`. A worked example has none.
_BLANK = r""" *(?:\$(?:ANSWER|LETTER|Answer)|[<\[][A-Za-z_ ]{4,30}[>\]]|\(?X\)?\.?["'`])"""
# A word that every such prompt holds, its demand, what the reply must hold, and the fault.
_FORMS = [
    ("boxed", ASKS_FOR_BOX, "boxed", f"no {boxed('')}"),
    ("answer:", rf"(?i:answer):{_BLANK}", r"answer\W*:", "no ANSWER: line"),
    ("answer is", rf"answer is:?{_BLANK}", "answer is", 'no "the answer is"'),
    ("####", rf"""["'`]#### ?["'`]|(?:after|with|by) ####|####{_BLANK}""", "####", "no #### line"),
    ("[/answer]", r"\[/ANSWER\]", r"\[answer\]", "no [ANSWER] tag"),
    ("json", r"(?i)\b(?:in|as|following)(?: a| valid)* JSON\b", r"\{", "no JSON"),
]
_STARS = re.compile(
    r"\*\*[`'\" ,]+(?:instead of|rather than|(?:and )?not|for (?:all )?(?:expon|power))"
    r"|(?:exponent|power)\w* (?:\w+ ){0,3}[`'\"]?\*\*(?!\w)|(?i:not|never) (?:use|write) \W?\^"
)


def format_fault(prompt: str, reply: Reply) -> str:
    """The first demand of the prompt that the reply's visible text does not meet; or ""."""
    said, lowered = reply.said.lower(), prompt.lower()
    if tag := _TAG.search(prompt):
        _, opening, rest = said.rpartition(tag[0].lower())
        if not opening:
            return f"no {tag[0]} tag"
        if f"</{tag[1].lower()}>" not in rest:
            return f"no closing </{tag[1]}> tag"
    for word, demand, form, fault in _FORMS:
        if word in lowered and re.search(demand, prompt) and not re.search(form, said):
            return fault
    return "^ in place of **" if "^" in reply.conclusion and _STARS.search(prompt) else ""
