"""The reply proper: what is left without thinking, end tokens and an invented next turn."""

import re

from brittlemap.grading.marks import ANSWERED, boxed

# Each branch of these patterns opens with a sign, not a letter, which makes the search fast.
_THINKING = r"(?:\w{1,12}:)?(?:think|thinking|thought|reasoning|scratchpad)"
_OPENS = re.compile(
    rf"""<{_THINKING}> | \[THINK\] | ◁think▷ | <\|(?:begin_of_thought|START_THINKING)\|>
       | <\|(?:start\|>assistant<\|)?channel\|>analysis<\|message\|> | <\|channel>thought""",
    re.I | re.X,
)
_CLOSES = re.compile(
    rf"""</{_THINKING}> | \[/THINK\] | ◁/think▷ | <\|(?:end_of_thought|END_THINKING)\|>
       | <channel\|> | <\|(?:end\|>\s?<\|)?(?:start\|>assistant<\|)?channel\|>final<\|message\|>""",
    re.I | re.X,
)
_END = re.compile(
    r"""<(?<!</tool_call><)(?<!</tool_response><)
      (?: [|｜](?:end.?of.?(?:text|sentence|turn)\w*|im_end|eo[tm](?:_id)?|end|return|user)[|｜]>
        | (?:/s|pad|eos|end_of_turn|turn\||seed:eos)>
        | (?:\|im_start\||start_of_turn)>user\n(?!<tool_) )
      (?!\s?<\|(?:start\|>assistant|channel))""",
    re.I | re.X,
)
_PROMPT = re.compile(r"(?:<\|im_start\|>(?:system|user)\b.*?)?<\|im_start\|>assistant\s", re.S)
_TOKEN = re.compile(r"<(?:[|｜][\w▁]{1,30}[|｜]|bos|(?<![\s\S]<)s)>")
_LAST_TAG = re.compile(r"<answer>(?:(?!<answer>).)*</answer>\s*\Z", re.S | re.I)
_QUESTION = (
    "Question Problem Q Instruction Exercise Frage Aufgabe Pregunta Pergunta Problema Problème "
    "Domanda Vraag Pertanyaan Swali Вопрос Задача 问题 問題 题目 質問 질문 문제 प्रश्न প্রশ্ন โจทย์ سؤال"
)
_SPEAKERS = f"uman User user USER INST AI {_QUESTION}".split()  # quicker to see
_NEXT_TURN = re.compile(
    r"""(?:^[#*< ]{0,6}|(?<=[>.}$]))
        (?P<person>(?:Human|User|USER|human>|user>)\*{0,2}:|^user$|You\ are\ an\ AI\ assistant)
      | (?:^[#* ]{0,6}|(?<=</answer>)|(?<=\.\ ))
        (?:\[(?:Question|Problem|INST)\] |"""
    rf"""(?:{_QUESTION.replace(" ", "|")})(?:\ ?\d{{1,3}})?\*{{0,2}}(?:\ ?[:：]|$))""",
    re.M | re.X,
)
_IN_JSON = re.compile(r'\s*(?:```json\s*)?\{\s*"[^}]*')
_ASSISTANT = re.compile(r"^[#*< ]{0,6}(?:assistant|AI|bot)[*>]{0,2}(?::|$)", re.M | re.I)


def split_thinking(turn: str) -> tuple[str, str, bool]:
    """The thinking, the visible text, and whether the turn stops inside its thinking."""
    if not any(map(turn.__contains__, "<[◁")):
        return "", turn, False
    *thoughts, said = _CLOSES.split(turn)
    said, *unfinished = _OPENS.split(said)
    if unfinished and (last := _LAST_TAG.search(unfinished[-1])):  # it forgot to close its thinking
        thoughts += [*unfinished[:-1], last.string[: last.start()]]
        unfinished, said = [], said + last[0]
    thinking = _TOKEN.sub("", _OPENS.sub("\n", "\n".join([*thoughts, *unfinished])))
    return thinking.strip(), _TOKEN.sub("", said), bool(unfinished)


def closes_thinking(text: str) -> bool:
    return bool(_CLOSES.search(text))


def continued(prompt: str, text: str) -> str:
    """A reply with the marker of thinking that its prompt ends in, unless it has its own."""
    opener = _OPENS.search(end := prompt.rstrip()[-60:])
    if opener and end.endswith(opener[0]) and not _OPENS.search(text):
        return opener[0] + text
    return text


def own_turn(text: str) -> tuple[str, bool]:
    """The model's turn with its thinking, and whether an end token or another turn follows it."""
    if echoed := _PROMPT.match(text):
        text = text[echoed.end() :]
    text = re.sub(
        r"<\|begin_of_box\|>(.{0,2000}?)<\|end_of_box\|>", lambda box: boxed(box[1]), text
    )
    if re.match(r"analysis(?:[A-Z]|.*assistantfinal)", text, re.S):  # gpt-oss without its tokens
        text = "<think>" + text.removeprefix("analysis")
    if "...done thinking." in text:  # Ollama's terminal
        text = text.removeprefix("Thinking...").replace("...done thinking.", "</think>")
    text = text.replace("assistantfinal", "</think>")
    if "<s>" in text:  # a word that is struck out, and no end token
        text = re.sub(r"<s>(?<=[^>\n]<s>)([^<\n]{1,80})</s>", r"<del>\1</del>", text)
    own = next((part for part in _END.split(text) if part.strip()), "")
    closed = _CLOSES.search(own)
    if any(map(own.__contains__, _SPEAKERS)) and (closed or not _OPENS.search(own)):
        own = own[: _next_turn(own, closed.end() if closed else 0)]
    return own, own != text and text.startswith(own)


def _next_turn(text: str, start: int) -> int | None:
    """Where a base model that has answered goes on to set itself another problem.

    A reply may also quote the user in the middle of its work, and answer only afterwards.
    """
    finished = ANSWERED.search(text, start)
    reply = _ASSISTANT.search(text, start)
    for turn in _NEXT_TURN.finditer(text, start):
        if _IN_JSON.fullmatch(text, start, turn.start()):
            continue
        is_invented = turn["person"] and (not finished or (reply and reply.start() > turn.end()))
        has_answered = is_invented and re.search(r"\d", text[start : turn.start()])
        if has_answered or (finished and turn.start() >= finished.end()):
            return turn.start()
    return None
