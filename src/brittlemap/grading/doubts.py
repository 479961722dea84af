"""Which answers may be right although the rules of their kind do not find them equal to the gold.

Such an answer is left out of the accuracy, so each doubt needs a reason to think it right. An
answer that is readable and differs, that hedges, or that gives up, is wrong.
"""

import re

from brittlemap.grading.answers import GIVES_UP, OTHER_SCRIPT
from brittlemap.grading.kinds import Kind, literal, text
from brittlemap.grading.results import NEARLY
from brittlemap.text.numbers import OTHER_SCALE

_QUALIFIER = re.compile(rf"</?[a-z]{{1,6}} ?/?>|\b(?:{NEARLY}) ", re.I)
_THREE_WORDS = re.compile(r"(?<!\S)[^\W\dA-Z_]+ [^\W\dA-Z_]+ [^\W\dA-Z_]+\b")
_VERDICTS = {"yes", "no", "true", "false"}
_UNSPACED = re.compile(r"[\u3040-\u9fff]{5}")  # Chinese and Japanese


def unqualified(answer: str) -> str:
    """Without HTML tags and words such as `nearly`, which may or may not change what it says."""
    return _QUALIFIER.sub("", answer).strip()


def cannot_compare(answer: str, gold: str, question: str, kind: Kind) -> bool:
    if GIVES_UP.search(answer):
        return False
    if kind == "text" and (
        literal.is_code(gold) or text.SQL.match(gold) or _is_prose(gold, question)
    ):
        return not _fills_in_otherwise(answer, gold, question)
    if text.HEDGE.search(answer):
        return False
    if kind == "yes_no":  # a statement in place of the verdict
        return bool(_THREE_WORDS.search(answer)) and not _words(answer) & _VERDICTS
    if text.DENIAL.search(answer):
        return False
    if kind == "text":
        return _is_prose(answer, question) and _mentions(answer, gold)
    return kind == "number" and _is_in_other_numerals(answer, gold)


def _is_prose(words: str, question: str) -> bool:
    """A sentence, as opposed to a name, or to the question's own words sorted or picked out."""
    if _UNSPACED.search(words):
        return len(words) > 7 and words not in question
    is_sentence = len(words.split()) > 3 and _THREE_WORDS.search(words)
    return bool(is_sentence and _words(words) - _words(question))


def _fills_in_otherwise(answer: str, gold: str, question: str) -> bool:
    """Whether it is the gold's sentence with names or numbers changed, and so no paraphrase."""
    given, wanted = (
        {text.key(clause) for clause in re.split(r"[,;.] |\band\b", one)} - {""}
        for one in (answer, gold)
    )
    is_as_long = len(text.key(answer).split()) == len(text.key(gold).split())
    return is_as_long and given != wanted and _words(answer) <= _words(f"{gold} {question}")


def _mentions(answer: str, gold: str) -> bool:
    edge = "" if _UNSPACED.search(answer) else " "
    return f"{edge}{text.key(gold)}{edge}" in f" {text.key(answer)} "


def _is_in_other_numerals(answer: str, gold: str) -> bool:
    """七, `3 Millionen` and prose in other scripts are not read. Any digits must be the gold's."""
    both = f"{answer} {gold}"
    if OTHER_SCRIPT.search(answer) and gold in re.findall(
        r"-?\d+(?:\.\d+)?", answer.replace(",", ".")
    ):
        return True
    is_scaled = "000" in both and re.search(rf"\d ?{OTHER_SCALE}", both)
    if not is_scaled and not any(sign.isnumeric() and sign.isalpha() for sign in both):
        return False
    if not (re.search(r"\d", answer) and re.search(r"\d", gold)):
        return True
    return len({re.sub(r"\D", "", one).strip("0") for one in (answer, gold)}) == 1


def _words(sentence: str) -> set[str]:
    return set(filter(str.isalpha, text.key(sentence).split()))
