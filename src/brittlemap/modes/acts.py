"""Modes of thinking: what a sentence does in the argument, whatever its subject.

A sentence has at most one act, the first of `_CUES` whose English cues it holds.
"""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from brittlemap.core.matrices import incidence

OPENING = 160  # characters of a sentence that are read

_LEAD = r"^\W*(?:(?:so|now|okay|ok|alright|well|but|and|wait|hmm+|again|then|first|next)\b\W+)*"
_LET = r"(?:let me|let's|let us|i'll|i will|we'll|we will|(?:i|we) (?:should|need to|can|could))"
_CUES = {
    "giving a final answer": r"\\boxed|<answer>|\bfinal answer|i'll go with"
    r"|\b(?:the|my) (?:correct )?answer (?:is|should be|must be|would be)\b",
    "taking back a step": rf"{_LEAD}(?:no[,.]|actually\b|oops|scratch that|never mind)"
    r"|\b(?:i (?:must have |might have |may have )?(?:made an? (?:mistake|error)|messed up"
    r"|mis(?:read|calc|count|und|int|took))|i was wrong|my mistake|start over|from scratch"
    r"|backtrack|that(?:'s| is| was) (?:wrong|incorrect|not (?:right|correct))|on second thought)",
    "checking its work": r"\b(?:double.check|cross.check|re-?check|verif[yi]|sanity check"
    rf"|(?:{_LET}|to) (?:just |also |quickly )?(?:check|confirm|make sure|be sure|test)"
    r"|(?:that|this|which|it)(?:'s| is| seems| looks| all seems)"
    r" (?:correct|right|consistent|good)\b"
    r"|checks out|(?:that|this|which) (?:matches|confirms)|as expected"
    r"|same (?:result|answer|as before))|^\W*(?:correct|yes|yep|check)\b|[✓✔]",
    "trying another approach": rf"{_LEAD}(?:alternatively|instead|or (?:maybe|perhaps))\b"
    r"|^wait, (?:maybe|perhaps) (?:i|we) (?:can|could|should)\b"
    r"|\b(?:another|a different|an alternative|a better) (?:way|approach|method|angle|route)",
    "concluding that something is not there": r"\bthere(?:'s| is| are| seems to be) no\b"
    r"|\bthere (?:does|do|is|are)(?:n't| not)|\bno (?:direct|clear|obvious|apparent|such)\b"
    r"|\b(?:i|we) (?:still )?(?:don't|do not|can't|cannot) (?:see|find)",
    "voicing doubt": r"^\W*(?:but )?(?:wait|hmm+|hold on|hang on)\b"
    r"|^but (?:that|this|i|how|why)\b|\?\W*$"
    r"|\b(?:not (?:\w+ )?(?:sure|certain|clear)|confus|unsure|unclear|i'm stuck|tricky"
    r"|seems? (?:too|odd|off|strange|wrong|unlikely)|doesn't (?:seem|make sense|add up|match)"
    r"|can't be (?:right|correct)|missing something)",
    "restating the problem": r"\b(?:i(?: have|'ve got| got) (?:this|a) (?:\w+ )?"
    r"(?:problem|question|puzzle|task)|(?:problem|question|puzzle|task|user) (?:asks|is asking"
    r"|wants|is to)|(?:we are|we're|i am|i'm) asked|they want)"
    r"|^(?:(?:okay|alright), so |and )?i need to (?:find|figure|determine|compute|solve)",
    "recalling a fact or a given": r"\b(?:recall|remember|(?:i|we) (?:also |already )?know"
    r"|formula|theorem|by definition|is defined as|given|says|states|stated|according to"
    r"|looking at|earlier|(?:in|from) the (?:problem|question|statement))\b",
    "planning the next step": rf"{_LEAD}(?:(?:maybe|perhaps)\b|{_LET}\b[^=]*$"
    r"|to (?:find|solve|get|do|figure|determine)\b)"
    r"|\b(?:approach|strategy|the plan|next step|step by step)\b",
    "calculating": r"[\d)}] ?[-+*/×÷^] ?[(\d\\].*[=≈]|[=≈].*[\w)] ?[-+*/×÷^] ?[(\w]"
    r"|^[^a-z]*(?:[a-z]{1,2}[^a-z]+)?[=≈]|:.*[=≈]|^[^a-z]*\d ?[-+*/×][^a-z]*$"
    r"|^\W*(?:compute|calculate|simplify|convert)",
    "drawing a conclusion": r"^\W*(?:okay, )?(?:so|therefore|thus|hence|consequently|overall"
    r"|in (?:summary|conclusion|total)|putting|(?:this|that) (?:means|gives|implies|shows))\b",
    "stating a plain fact": r"^[^=]*\b(?:is|are|has|have|was|were)\b[^=]*$",
}
ACTS = list(_CUES)


def acts_of(texts: Iterable[str]) -> sparse.csr_array:
    """Sentences by ACTS."""
    whole = pa.array(list(texts), pa.large_string())
    openings = pc.utf8_lower(pc.utf8_slice_codeunits(whole, 0, OPENING))
    openings = pc.replace_substring(openings, "’", "'")
    found = np.column_stack([pc.match_substring_regex(openings, cues) for cues in _CUES.values()])
    rows = np.flatnonzero(found.any(axis=1))
    return incidence(rows, found[rows].argmax(axis=1), found.shape)
