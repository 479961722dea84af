"""Compare formulas with math-verify, in a process of its own.

Algebra on a model's answer can run for ever, and math-verify's own time limit works only on the
main thread and cannot stop a long multiplication. A process can always be stopped.
"""

import logging
import multiprocessing
import os
import signal
import sys
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache
from multiprocessing.util import Finalize
from typing import Any

from pebble import ProcessExpired, ProcessPool

from brittlemap.core.errors import BrittlemapError
from brittlemap.grading.grades import Grade

MAX_LENGTH = 1000
CPU_SECONDS = 5.0  # for one comparison; unlike the clock, it does not depend on the machine's load
CLOCK_SECONDS = 120.0  # for systems that have no CPU timer
DIGITS = 300  # math-verify takes a difference that is smaller than this many decimals for none


@lru_cache(maxsize=100_000)
def equivalent(answer: str, gold: str, places: int = 0, up_to_constant: bool = False) -> Grade:
    """Whether two formulas in LaTeX are equal; if one is a rounded decimal, to its `places`.

    Unknown if one is too long or cannot be parsed, or if the algebra overflows or takes too long.
    """
    if max(len(answer), len(gold)) > MAX_LENGTH:
        return None
    if not _pool(os.getpid()).active:  # its worker was killed while idle
        _pool.cache_clear()
    task = [answer, gold, places, up_to_constant, CPU_SECONDS]
    try:
        return _pool(os.getpid()).schedule(_compare, task, timeout=CLOCK_SECONDS).result()
    except (ProcessExpired, TimeoutError):
        return None
    except ImportError as error:
        raise BrittlemapError(
            f"math-verify, which compares formulas, did not start ({error}). "
            "Install it again with `pip install math-verify`."
        ) from error


@cache
def _pool(owner: int) -> ProcessPool:
    """One for each process that grades, since a fork does not inherit a pool's threads."""
    # A spawned worker would run the user's script again, unless that has a `__main__` guard.
    context = multiprocessing.get_context("fork" if hasattr(os, "fork") else "spawn")
    # Workers of Dask or of a user's pool are daemons, which may otherwise start no process.
    multiprocessing.current_process().daemon = False
    pool = ProcessPool(1, initializer=_prepare, context=context)
    Finalize(pool, lambda: (pool.stop(), pool.join()), exitpriority=0)  # atexit skips such workers
    return pool


def _prepare() -> None:
    """Keep the worker quiet, and from importing a `sympy.py` that lies among the user's files."""
    logging.disable()
    sys.path[:] = [path for path in sys.path if os.path.realpath(path) != os.path.realpath("")]


def _compare(answer: str, gold: str, places: int, up_to_constant: bool, seconds: float) -> Grade:
    from math_verify import verify

    if hasattr(signal, "setitimer"):  # its signal ends the process, wherever that is
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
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
