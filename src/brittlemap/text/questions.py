"""Recognise one question in files that space, quote, encode or prompt it differently."""

import hashlib
import re
import unicodedata

# A question mark inside a word is a quote that some encoding could not hold.
_IGNORED = re.compile(r"[\"`´‚‛“”„‟«»\ufffd\u200b-\u200d\ufeff]|\?(?<=[a-z]\?)(?=[a-z])")
# An apostrophe after a lone letter may be a prime: f'(x) is not f(x).
_APOSTROPHE = re.compile(r"'(?:(?<!\b[^\W\d]')(?<!\b[^\W\d]'')|(?=[^\W\d]))")
_TELLING_SPACE = re.compile(r" (?=\d)(?<=\d )")  # 1 1/2 is not 11/2
# ftfy takes a lone operator in Mac Roman for mathematics. Only `√∑x` can be that.
_SIGNS = {sign.encode().decode("mac_roman"): sign for sign in "×÷−≤≥≈≠"}
_MISREAD_SIGN = re.compile(rf"(?:{'|'.join(_SIGNS)})(?=[\s\d$])")
_PLAIN = str.maketrans("‐‑‒–—−’‘′", "------'''")
# Lettered options, a line each.
_OPTIONS = re.compile(r"(?:^\(?[A-J][).:] .*\n*){2,}", re.M)

# The labels of a prompt's parts, as in `Question:` and `### Response:`.
_ASKS = """question q problem instruction human frage pregunta questão вопрос swali
问题 問題 题目 질문 문제 प्रश्न"""
_ANSWERS = """answer a solution response assistant antwort respuesta réponse resposta ответ jibu
答案 解答 答 回答 答え 답 답변 정답 उत्तर"""
_LABEL = re.compile(
    r"^[#* ]{0,6}([^\W\d][^\n:：.,?*\d]{0,39}?)(?: \d\d?)?\*{0,2} ?[:：]\*{0,2}", re.M
)
_WORKED = re.compile(r"(?:^#### |[Tt]he (?:final )?answer is |\\boxed\{(?!\})).{1,60}\n\n", re.M)

# A sentence is an instruction if it speaks of the reply, in words that could suit any problem.
_OF_THE_REPLY = """answer answers answering assistant concise conversation instruction
problem question reason reasoning reply respond response solution step steps think thinking
work 答 步 题 理"""
_OF_ANY_PROBLEM = """a abcd abcdefghij about above after afterwards an and any appropriately
are as asks assistant at be before begin below between block box boxed brief briefly by can
careful carefully chain choice choose clear clearly completes conclude correct describes
detail detailed do don't e each efficiently enclose enclosed end ensure etc example expert
explain explanation final finally finish first follow following follows for form format
formatted g give given harmless helpful here honest i in include inside integer internal into
is it its json just last let let's lets letter line make math mathematical mathematics maths
mind monologue multiple must new next not now number numeric numerical of on one only option
options or out output own place please prefix present process provide provides put quotes
read remember request respectively result return s select should show single so solve solves
solving state sure tag tags task that the then there this thought through to us use user
using where with within without word wrap write you your"""
_REPLY_WORDS = frozenset(_OF_THE_REPLY.split())
_PLAIN_WORDS = _REPLY_WORDS | set(_OF_ANY_PROBLEM.split())
_PLAIN_WORDS |= set("请让我们你一逐地来思考推并将把的最终后案放在入写中内里解问给出以下回用")
_FORM = re.compile(
    r"""\\boxed(?:\{+[^{}\d]*\}+)? | (?<=.)\#{4} | \$(?:answer|letter)\b | step.by.step
      | <(answer|think)>[^<]{0,40}</\1>
      | [\[<]/?[a-z_ ]{0,12}(?:answer|think|reasoning|solution|letter|number)[a-z_ ]{0,12}[\]>]""",
    re.I | re.X,
)
_WORD = re.compile(r"[\u4e00-\u9fff]|[^\W\d_\u4e00-\u9fff]+(?:'[st])?")
_BREAK = re.compile(
    r"(\n\s*|(?<=[.?!。？])"
    r"(?:(?<=[。？])|(?<!\b\w\.\w\.)(?<!\.\.)\s+|(?<=[a-z][.?])(?=[A-Z][a-z])))"
)


def own_text(prompt: str) -> str:
    """A problem without the worked examples before it, the labels `Question:` and `Answer:`, and
    the sentences at either end that only say how to answer.

    >>> own_text("Q: What is 1 + 1?\\nA: 2.\\n\\nQ: And 2 + 2?\\nA: Let's think step by step.")
    'And 2 + 2?'
    """
    text = _after_answers(_last_problem(prompt.strip()))
    text = _uninstructed(text)
    return _unlabelled(_uninstructed(found)) if (found := _unlabelled(text)) != text else text


def _last_problem(text: str) -> str:
    """What follows the last worked example, without the label that opens the model's answer."""
    if ":" not in text and "：" not in text:
        return text
    labels = [found for found in _LABEL.finditer(text) if not _in_options(found)]
    answers = [found for found in labels if _is_label(found, _ANSWERS)]
    if is_open := bool(answers) and not _uninstructed(text[answers[-1].end() :], keep=False):
        cue = answers.pop()
        text, answers = text[: cue.start()].rstrip() or text, [a for a in answers if a[1] == cue[1]]
    if not answers:
        return text
    last = answers[-1].end()
    opening = {found[1] for found in labels if found.start() < answers[0].start()}
    later = [found for found in labels if last <= found.start() < len(text) and found[1] in opening]
    if any(_is_label(found, _ASKS) for found in labels):
        return text[later[0].start() :] if any(_is_label(f, _ASKS) for f in later) else text
    return (text[last:].partition("\n\n")[2].strip() or text) if is_open else text


def _after_answers(text: str) -> str:
    """Examples without such labels show as two or more questions, each with its answer."""
    *examples, last = _WORKED.split(text) if "\n" in text else [text]
    if len(examples) < 2 or not all("?" in example for example in examples):
        return text
    return re.sub(r"\A(?:Input|Example \d+):\s*|\nOutput:\Z", "", last.strip()) or text


def _is_label(found: re.Match[str], names: str) -> bool:
    """The last word counts, as in `Step-by-step answer:`. `A:` answers only a `Q:`."""
    words = re.split(r"[ -]", found[1].lower())
    if words[-1] == "a":
        return words == ["a"] and "\nQ:" in f"\n{found.string[:20_000]}"
    if names is _ASKS:
        return len(words) == 1 and words[0] in names.split()
    is_short = len(words) < 3 or found[1].lower().startswith(("step", "schritt"))
    return is_short and (words[-1] in names.split() or words[-1].endswith(("の答え", "解答")))


def _in_options(found: re.Match[str]) -> bool:
    return found[1] == "A" and bool(re.compile(r".*\nB ?:").match(found.string, found.end()))


def _unlabelled(text: str) -> str:
    found = _LABEL.match(text)
    return (found and _is_label(found, _ASKS) and text[found.end() :].strip()) or text


def _uninstructed(text: str, *, keep: bool = True) -> str:
    """With `keep`, a text that is all instructions stays as it is."""
    parts = _BREAK.split(text.strip())  # sentences, and what lies between them
    start, end = 0, len(parts)
    asks = next((n for n, part in enumerate(parts) if "?" in part or "？" in part), end)
    while start < end and _is_instruction(parts[start]):
        start += 2
    while start < end and _is_instruction(parts[end - 1], asks < end - 1):
        end -= 2
    return "".join(parts[start:end]).strip() or (text if keep else "")


def _is_instruction(sentence: str, is_asked: bool = False) -> bool:
    """Beside the form of the answer one word may be unusual, and any once the question is asked."""
    rest, forms = _FORM.subn(" ", sentence.replace("’", "'"))
    if re.search(r"[\d?？=+]|\bnumber of\b", rest):
        return False
    words = set(_WORD.findall(rest.lower()))
    if forms:
        return len(words - _PLAIN_WORDS) <= (len(words) > 4) or is_asked
    return not sentence.strip() or (words <= _PLAIN_WORDS and bool(words & _REPLY_WORDS))


def question_key(question: str) -> str:
    """A form of the question that is indifferent to white space, quotes and garbled quotes."""
    text = question
    if not text.isascii():
        text = unicodedata.normalize("NFC", ungarbled(text))
        text = text.translate(_PLAIN).replace("…", "...")
    text = " ".join(_IGNORED.sub("", _APOSTROPHE.sub("", text)).split())
    return " ".join([part.replace(" ", "") for part in _TELLING_SPACE.split(text)])


def problem_id(question: str) -> str:
    """A hash of the question, whatever the order of its options."""
    key = question_key(_OPTIONS.sub(_unordered, question) if "\n" in question else question)
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()[:12]


def _unordered(options: re.Match[str]) -> str:
    texts = (line.partition(" ")[2] for line in options[0].split("\n") if line)
    return "".join(f"|{option}" for option in sorted(map(question_key, texts))) + "|"


def ungarbled(text: str) -> str:
    """Undo UTF-8 that was read in an older encoding before it was saved, as in `7 Ã— 8`."""
    if not re.search(r"[^\x00-\x7f]{2}|[ÂÃâ]", text):  # ftfy is slow to import
        return text
    from ftfy import fix_encoding

    return _MISREAD_SIGN.sub(lambda sign: _SIGNS[sign[0]], fix_encoding(text))
