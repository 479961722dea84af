"""A problem's gold answer, which says what to look for in a reply and what counts as equal."""

import re
from collections.abc import Mapping, Sequence
from typing import cast

from brittlemap.core.errors import BrittlemapError
from brittlemap.grading.answers import stated_answer
from brittlemap.grading.endings import Ending
from brittlemap.grading.equality import answer_key, as_kind, same_answer
from brittlemap.grading.grades import any_right
from brittlemap.grading.kinds import Kind, formula, literal, option, text
from brittlemap.grading.replies import Reply

KINDS = ("number", "formula", "option", "time", "literal", "text", "exact")
_LIMITS = "length max_tokens max_output_tokens model_length max_length limit"
_FILTERS = "content_filter refusal safety recitation prohibited_content blocklist"
# The status of a reply that the server stopped, by its finish reason.
_STOPPED = dict.fromkeys(_LIMITS.split(), "truncated") | dict.fromkeys(_FILTERS.split(), "refused")
_FACTORIAL = re.compile(r"[\d)]! ?[-+/×=$\\]|factorial|Answer: ?\d+!")
_ASKS_FOR_LIST = re.compile(r"\b(?:list|array|sort|order|split|returns?|output|all)\b", re.I)


class Gold:
    """Any one of `answers` is right. `options` are by letter; `kind` forces one of KINDS."""

    def __init__(
        self,
        answers: Sequence[str],
        question: str = "",
        options: Mapping[str, str] | None = None,
        kind: str | None = None,
    ) -> None:
        if kind and kind not in KINDS:
            raise BrittlemapError(f"The kind of answer is one of {', '.join(KINDS)}; not {kind!r}.")
        self.question, self.forced = question, cast(Kind | None, kind or None)
        self.options = (options or {}) if self.forced in (None, "option") else {}
        self.answers = [self._by_letter(answer) or answer for answer in answers]
        self.kind = as_kind(self.answers[0], question, self.forced)[1] if answers else None
        self.aliases = self._aliases()

    @property
    def known(self) -> bool:
        """Whether our grade can stand against a log's. Words can be right without matching."""
        if self.forced or not self.answers:
            return bool(self.answers)
        return not (
            self.kind == "text" or self.aliases or formula.is_antiderivative(self.answers[0])
        )

    def judge(self, reply: Reply, finish_reason: str = "", given: str = "") -> tuple[str, str]:
        """The reply's answer and its status. An answer that the log gives replaces its own."""
        answer = self._stated(given) if given else self._answer_in(reply)
        reason = finish_reason.lower().partition(":")[0]
        if reason in _STOPPED and (given or not answer or not self._is_complete(reply)):
            return answer, _STOPPED[reason]
        golds = [*self.answers, *self.aliases]
        grade = any_right(same_answer(answer, gold, self.question, self.forced) for gold in golds)
        if grade:
            return answer, "correct"
        if reply.is_cut_off and not answer and not reason:
            return answer, "truncated"
        if reply.declines(answer):
            return answer, "refused"
        # What a reply says as it breaks off or loops is no answer that could be right.
        if grade is None and reply.ending is not Ending.BROKEN and not reply.loops:
            return answer, "unknown"
        return answer, "wrong" if answer else "no_answer"

    def _stated(self, given: str) -> str:
        answer = stated_answer(given, self.question, self.kind)
        return self._by_letter(answer) or answer if self.kind == "option" else answer

    def _answer_in(self, reply: Reply) -> str:
        answer = reply.answer(self.question, self.kind)
        if reply.is_cut_off:
            return answer
        if answer.endswith("!") and self.kind == "number" and reply.mark not in ("box", "json"):
            return self._unexclaimed(answer, reply)
        if self.aliases and not isinstance(literal.read(answer), list):
            return Gold(self.aliases, self.question)._answer_in(reply)
        if self.kind == "exact" and not answer:
            return Gold(self.answers, self.question)._answer_in(reply)
        if not self.options or self.kind != "option":
            return answer
        if (letter := self._by_letter(answer)) or (answer and self._is_complete(reply)):
            return letter or answer
        # It may conclude with the option's text or value.
        words, value = reply.answer(self.question, "text"), reply.answer(self.question)
        return self._by_letter(words) or self._by_letter(value) or answer or value

    def _unexclaimed(self, answer: str, reply: Reply) -> str:
        """`12!` ends a sentence, unless there is talk of factorials or the gold is that one."""
        is_factorial = re.search(r"[\dn)]!|factorial", self.question) or _FACTORIAL.search(
            reply.said
        )
        if is_factorial or (len(answer) < 4 and same_answer(answer, self.answers[0])):
            return answer
        return stated_answer(answer.rstrip("!"), self.question, self.kind)

    def _is_complete(self, reply: Reply) -> bool:
        """Whether no more of the answer can follow. A letter is all that one token can say."""
        return reply.is_closed or (self.kind == "option" and len(reply.said.strip()) == 1)

    def _aliases(self) -> list[str]:
        """A list of texts that a CSV holds as one text, where no list was asked for."""
        if self.kind != "literal" or self.forced or literal.is_code(self.question):
            return []
        value = literal.read(self.answers[0])
        is_texts = isinstance(value, list) and all(isinstance(item, str) and item for item in value)
        return value if is_texts and not _ASKS_FOR_LIST.search(self.question) else []

    def _by_letter(self, answer: str) -> str:
        """The options that an answer names, by their letters or by the text of one."""
        if not self.options or not answer:
            return ""
        by_text = [
            letter for letter, written in self.options.items() if text.same(answer, written, "")
        ]
        if len(by_text) == 1 and len(answer) > 3:
            return by_text[0]
        if letters := option.letters(answer, self.question):
            return letters
        key = answer_key(answer)
        named = [letter for letter, written in self.options.items() if answer_key(written) == key]
        return named[0] if key and len(named) == 1 else ""
