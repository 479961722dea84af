"""Recognise one question in files that space, quote or encode it differently."""

import hashlib
import re
import unicodedata

# A question mark inside a word is a quote that some encoding could not hold.
_IGNORED = re.compile(r"[\"`´‚‛“”„‟«»\ufffd\u200b-\u200d\ufeff]|\?(?<=[a-z]\?)(?=[a-z])")
# An apostrophe after a lone letter may be a prime: f'(x) is not f(x).
_APOSTROPHE = re.compile(r"'(?:(?<!\b[^\W\d]')(?<!\b[^\W\d]'')|(?=[^\W\d]))")
_IDLE_SPACE = re.compile(r" (?:(?<!\d )|(?!\d))")  # 1 1/2 is not 11/2
# ftfy takes a lone operator in Mac Roman for mathematics. Only `√∑x` can be that.
_SIGNS = {sign.encode().decode("mac_roman"): sign for sign in "×÷−≤≥≈≠"}
_MISREAD_SIGN = re.compile(rf"(?:{'|'.join(_SIGNS)})(?=[\s\d$])")
_PLAIN = str.maketrans("‐‑‒–—−’‘′", "------'''")


def question_key(question: str) -> str:
    """A form of the question that is indifferent to white space, quotes and garbled quotes."""
    text = question
    if not text.isascii():
        text = unicodedata.normalize("NFC", ungarbled(text))
        text = text.translate(_PLAIN).replace("…", "...")
    text = " ".join(_IGNORED.sub("", _APOSTROPHE.sub("", text)).split())
    return _IDLE_SPACE.sub("", text)


def problem_id(question: str) -> str:
    return hashlib.sha256(question_key(question).encode(errors="replace")).hexdigest()[:12]


def ungarbled(text: str) -> str:
    """Undo UTF-8 that was read in an older encoding before it was saved, as in `7 Ã— 8`."""
    from ftfy import fix_encoding  # slow to import, and most logs are in ASCII

    return _MISREAD_SIGN.sub(lambda sign: _SIGNS[sign[0]], fix_encoding(text))
