"""Multiple choice: one option, or a set of them, named by letter."""

import re
from functools import lru_cache
from string import ascii_uppercase

from brittlemap.grading.kinds.text import ORDERED
from brittlemap.grading.marks import bare
from brittlemap.text.mathematics import plain

Options = dict[str, str]  # letter -> text

NUMBERED = re.compile(r"^\(?(\d\d?)[.)] +(.+)", re.M)  # an option with a number for its label
_LABEL = re.compile(r"(?:^[ \t]*\(?([A-Z])[).:]|(?<=\s)\(?([A-Z])\))[ \t]*", re.M)
_WORD = r"(?:(?i:options?|choices?|letter|both|either|la|opción|选项)\ ?)?"
_LETTER = re.compile(
    rf"""{_WORD}[$*]{{0,2}}
      (?: [(\[]([A-Za-z])[)\]] | ([a-z])(?:\)|\.?\Z|(?=,\ ?[a-z]\b|\ (?:or|and)\ [a-z]\b))
        | (?!(?:A|I)\ (?!(?:because|since|as|is|and|or|with|which|for|fits|seems
                         |given|due|here|based|according|but|so|in)\b)[a-z])
          ([A-Z])(?![A-Za-z\d'^_=+]|\ ?[=+]|-\w|\.[A-Za-z]\.)\)? )[$*]{{0,2}}""",
    re.X,
)
_JOIN = re.compile(r",? (?:and|&) |, ?|[;、和&+] ?| ?-?> ?| (?=\(?[A-Z]\b)")
_OTHER = re.compile(
    r"(?:/ ?|或者?|\b(?:or|maybe|possibly|perhaps|(?:could|might|may) (?:also )?be|(and)),? )"
    r"(?i:option |choice )?(?:[(\[]([A-Za-z])[)\]]"
    r"|([A-Z])(?![\w']| [a-z]{2,}\b(?<! too)(?<! also))|([a-z])\Z)"
)
_REASON = re.compile(r"\b(?:because|since|as|while|whereas|not|which)\b|\n")
_NAMED = re.compile(
    r"(?:(?i:option|choice:?|final:|answer|choose|pick|select|go with|it's|it is|must be|选项?)"
    r" ?[(*]{0,3}"
    r"|\*\*\(?|(?<!\w)\()(?<![A-Za-z])([A-Z])(?![A-Za-z\d'])"
    r"|\b([A-Z])\)? is (?:the )?(?:correct|right|best)"
)
_DENIED = re.compile(r"\b(?:not|incorrect|wrong|ruled? out|eliminated?)\b|n't")
_ALL = re.compile(r"\b(?:all|which|select|choose)\b", re.I)


@lru_cache(maxsize=4096)
def written_options(question: str) -> Options:
    """The options that a question ends with, as in `A) 3  B) 4`."""
    labels = list(_LABEL.finditer(question)) if re.search("B[).:]", question) else []
    letters = "".join(label[1] or label[2] for label in labels)
    first = letters.rfind("AB")
    if first < 0:
        return {}
    ends = [label.start() for label in labels[first + 1 :]] + [len(question)]
    return {
        letter: question[label.end() : end].strip().partition("\n")[0].rstrip(",; ")
        for letter, label, end in zip(ascii_uppercase, labels[first:], ends, strict=False)
        if letter == (label[1] or label[2])
    }


def fits(gold: str, question: str) -> bool:
    if re.fullmatch(r"[A-J]|\([A-Za-z]\)|[A-Z][.)]|[a-d]|[A-J](?:, ?[A-J])+", gold):
        return True
    if re.search(r"\d|[a-z]{2}", gold.replace(" and ", ",")) or not written_options(question):
        return False
    return bool(named := letters(gold, question)) and " or " not in named


def letters(answer: str, question: str = "") -> str:
    """The options that an answer opens with: `B`, a set such as `A, C`, a hedge `A or B`, or ""."""
    options = written_options(question)
    allowed = "".join(options) or ascii_uppercase[: 26 if re.match(r"\([A-Z]\)", answer) else 10]
    text = " ".join(plain(bare(answer)).split()).strip("*'\"[]{}【】 ")
    if len(text) > 3 and (own_text := [k for k, v in options.items() if v.lower() == text.lower()]):
        return own_text[0]
    if re.fullmatch(r"""[A-Z](?:['"], ?['"][A-Z])+""", text):
        text = re.sub("['\"]", "", text)
    if options and re.fullmatch(f"[{allowed}]{{2,}}", text) and len(set(text)) == len(text):
        return "" if text in options.values() else ", ".join(text)
    named: list[str] = []
    at = end = 0
    while (found := _LETTER.match(text, at)) and "".join(found.groups("")).upper() in allowed:
        if named and re.match(
            r" (?:is|are|was|has|does)(?:n't| not| wrong| incorrect)", text[found.end() :]
        ):
            break
        named.append("".join(found.groups("")).upper())
        end = found.end()
        own = options.get(named[-1], "")
        if own and (said := re.match(rf"[ .:(-]*{re.escape(own)}\)?(?!\w)", text[end:], re.I)):
            end += said.end()
        if not (joined := _JOIN.match(text, end)):
            break
        at = joined.end()
    if not named:
        return ""
    rest = _REASON.split(text[end:])[0]
    if not re.search(r"\b(?:both|neither|all)\b", rest, re.I):
        for other in _OTHER.finditer(rest):
            letter = "".join(other.groups("")[1:]).upper()
            if letter in allowed and letter not in named:
                if not other[1]:
                    return " or ".join([*named, letter])
                named.append(letter)
    return ", ".join(dict.fromkeys(named))


def named_in(text: str, question: str = "") -> str:
    """The option that prose picks last, as in `so option C fits`."""
    for sentence in reversed(re.split(r"\n|(?<=\w\.) |。", text)):
        if _DENIED.search(sentence) and "is correct" not in sentence:
            continue
        starts = [found.start(found.lastindex or 0) for found in _NAMED.finditer(sentence)]
        picks = [letters(re.sub(r"^(\w)\)?\**", r"(\1)", sentence[at:]), question) for at in starts]
        if picks := [pick for pick in picks if pick]:
            return next(pick for pick in picks if pick.endswith(picks[-1]))  # all of a hedge
    return ""


def same(answer: str, gold: str, question: str) -> bool:
    given, wanted = letters(answer, question), letters(gold, question) or gold.strip("().").upper()
    if not given:
        return answer.strip("(). ").upper() == wanted
    chosen, right = given.split(", "), wanted.split(", ")
    is_ordered = ORDERED.search(question) or (right != sorted(right) and not _ALL.search(question))
    return chosen == right if is_ordered else set(chosen) == set(right)
