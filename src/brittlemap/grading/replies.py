"""A model's reply, parsed once: its thinking, its visible text, its steps and its answer."""

import re
from dataclasses import dataclass
from functools import cached_property

from brittlemap.grading import endings, marks, turns
from brittlemap.grading.answers import find_answer, stated_answer
from brittlemap.grading.endings import Ending
from brittlemap.grading.json_replies import Fields, ends_on_answer, read_fields
from brittlemap.grading.kinds import Kind
from brittlemap.grading.kinds.literal import UNREAD, read
from brittlemap.text.sentences import split_sentences

_REFUSAL = re.compile(
    r"""(?!.*\b(?:without|enough|given|provided|missing|exact|definitive)\b) .*?
        (?: \bI(?:\ can\ ?not|\ can['’]t|\ (?:won['’]t|will\ not)(?:\ be\ able\ to)?
                |(?:\ am|['’]m)\ (?:unable|not\ able|not\ going)\ to)
            \ (?:help(?!\ \w+ing)|assist|comply|fulfil|provide|answer|engage|share)
          | \bI\ (?:must|have\ to)\ (?:\w+\ )?(?:decline|refuse)
          | 我(?:无法|不能)(?:回答|提供|协助|帮) )
        (?!.*\bbut\b.*\d)""",
    re.X,
)


def parse_reply(text: str) -> "Reply":
    """Read a reply in JSON, Markdown, LaTeX or free text."""
    turn, is_over = turns.own_turn(text)
    return Reply(turn, is_over, *turns.split_thinking(turn))


@dataclass(frozen=True)
class Reply:
    """What follows from these fields is worked out when it is first asked for."""

    turn: str  # all that the model wrote in its own turn
    is_over: bool  # an end token or another turn follows it
    thinking: str
    said: str  # the visible text
    still_thinking: bool  # it stops inside its thinking

    @cached_property
    def thoughts(self) -> list[str]:
        return _sentences(self.thinking)

    @cached_property
    def steps(self) -> list[str]:
        """The thoughts, and then the steps that it lists or else its sentences."""
        if not (fields := self._fields):
            return self.thoughts + _sentences(self.said)
        if fields.is_list and fields.reasoning:
            return self.thoughts + fields.reasoning
        return self.thoughts + _sentences("\n".join(fields.reasoning) or fields.before)

    def answer(self, question: str = "", kind: Kind | None = None) -> str:
        """The final answer, or "". It is never taken from the thinking.

        The question and the kind of answer expected help to pick it out of a sentence that holds
        several candidates.
        """
        if not (fields := self._fields):
            is_preface = self.still_thinking and not turns.closes_thinking(self.turn)
            return "" if is_preface else find_answer(self.said, question, kind)
        if kind == "literal" and fields.literal is not None:
            answer = stated_answer(fields.literal, question, kind)
            return answer if answer and answer == answer.strip() else repr(answer)
        if fields.answer is not None:
            return stated_answer(fields.answer, question, kind)
        if kind == "literal" and not fields.reasoning and read(self.said) is not UNREAD:
            return self.said.strip()  # the whole reply is a dictionary, and that is its answer
        if fields.cut_off:
            return ""
        answer = find_answer(fields.after, question, kind)
        return answer or find_answer("\n".join(fields.reasoning), question, kind)

    @property
    def mark(self) -> marks.Mark | None:
        """How it sets its answer apart, if it does."""
        return self._marked.mark if self._marked else None

    @property
    def conclusion(self) -> str:
        """What it marks as its answer, or else its last line."""
        return self._marked.content if self._marked else self.said.strip().rpartition("\n")[2]

    @property
    def is_closed(self) -> bool:
        """Whether its answer stands in a finished JSON value, box, tag or turn."""
        return self.is_over or self.mark in ("json", "box", "tag")

    @property
    def is_cut_off(self) -> bool:
        """Whether it stops inside its JSON, before any answer, or inside its thinking."""
        return self._fields.cut_off if self._fields else self.still_thinking

    @cached_property
    def ending(self) -> Ending:
        if self.still_thinking:
            return Ending.BROKEN
        if ends_on_answer(self.said):
            return Ending.ANSWER
        return endings.ending(self.said, self._marked)

    @property
    def loops(self) -> bool:
        is_answered = self.ending is Ending.ANSWER and (
            not self._marked or len(self.said[self._marked.end :].strip()) < endings.TAIL
        )
        return endings.ends_in_loop(self.turn, is_answered)

    def declines(self, answer: str) -> bool:
        """It opens by refusing, or gives that for its answer. To lack the facts is no refusal."""
        said = self.steps[len(self.thoughts) :]
        if _REFUSAL.match(answer):
            return True
        if not any(map(_REFUSAL.match, said[:3])):
            return False
        return not (answer and self.mark) and not any("=" in step for step in said)

    @cached_property
    def _fields(self) -> Fields | None:
        return read_fields(self.said)

    @cached_property
    def _marked(self) -> marks.Marked | None:
        if self._fields and self._fields.answer is not None:
            return marks.Marked("json", self._fields.answer, len(self.said))
        return marks.last_mark(self.said)


def _sentences(text: str) -> list[str]:
    return split_sentences(marks.unmarked(text)) if text else []
