"""The program that symbolic.py starts. It answers each line of JSON with math-verify's verdict."""

import faulthandler
import json
import signal
import sys
from contextlib import suppress
from dataclasses import replace
from typing import Any

CLOCK_SECONDS = 120.0  # for systems that have no CPU timer
DIGITS = 300  # math-verify takes a difference that is smaller than this many decimals for none


def _compare(seconds: float, answer: str, gold: str, places: int, up_to_constant: bool) -> Any:
    """True, False, None if it cannot tell, or else why math-verify cannot be imported."""
    try:
        from math_verify import verify
    except Exception as error:
        return repr(error)
    # Either timer ends the process, wherever that is.
    faulthandler.dump_traceback_later(CLOCK_SECONDS, exit=True)
    if hasattr(signal, "setitimer"):
        signal.setitimer(signal.ITIMER_PROF, seconds)
    given, wanted = _parsed(answer), _parsed(gold)
    with suppress(Exception):  # most formulas are not one number
        gap = (given[0] - wanted[0]).doit()
        if up_to_constant:
            return not gap.simplify().free_symbols
        if gap.is_number and places:
            return bool(abs(gap.evalf(DIGITS)) * 10**places < 1)
        if gap.is_Rational and "%" not in answer + gold:
            return bool(gap == 0)
    try:
        if verify(wanted, given, DIGITS, DIGITS, timeout_seconds=None, raise_on_error=True):
            return True
    except Exception:  # SymPy overflows and gives up in many ways
        return None
    unparsed = [latex for latex, found in ((answer, given), (gold, wanted)) if len(found) < 2]
    return None if any(map(_may_be_valid, unparsed)) else False


def _may_be_valid(latex: str) -> bool:
    """Whether it may be LaTeX that the parser lacks. `18+` and `(1 + x))` are no formulas."""
    is_balanced = sum(map(latex.count, "([{")) == sum(map(latex.count, ")]}"))
    return is_balanced and ("\\" in latex or "^" in latex)


def _parsed(latex: str) -> list[Any]:
    """The expression and its text, or only the text if it cannot be parsed."""
    from math_verify import LatexExtractionConfig, parse

    # LaTeX only: math-verify's reader of plain expressions hands them to Python's eval.
    config = LatexExtractionConfig(boxed_match_priority=0)
    # Its units include ab, c, h and t, which are more often variables.
    config = replace(config, normalization_config=replace(config.normalization_config, units=False))
    boxed = f"$\\boxed{{{latex}}}$"
    return parse(boxed, [config], extraction_mode="first_match", parsing_timeout=None)


if __name__ == "__main__":
    for request in sys.stdin:
        print(json.dumps(_compare(*json.loads(request))), flush=True)
        faulthandler.cancel_dump_traceback_later()
