"""Ask algebra.py, in a process of its own, whether two formulas are equal.

Algebra on a model's answer can run for ever, and math-verify's own time limit works only on the
main thread and cannot stop a long multiplication. A process can always be stopped. It is not one
of `multiprocessing`, which would fork the caller's threads or run the caller's script again, and
which a worker of Dask may not use.
"""

import json
import os
import sys
from functools import cache, lru_cache
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from threading import Lock

from brittlemap.core.errors import BrittlemapError
from brittlemap.grading.grades import Grade

MAX_LENGTH = 1000
CPU_SECONDS = 5.0  # for one comparison; unlike the clock, it does not depend on the machine's load
_ONE_AT_A_TIME = Lock()


@lru_cache(maxsize=100_000)
def equivalent(answer: str, gold: str, places: int = 0, up_to_constant: bool = False) -> Grade:
    """Whether two formulas in LaTeX are equal; if one is a rounded decimal, to its `places`.

    Unknown if one is too long or cannot be parsed, or if the algebra overflows or takes too long.
    """
    if max(len(answer), len(gold)) > MAX_LENGTH:
        return None
    with _ONE_AT_A_TIME:
        reply = _ask(json.dumps([CPU_SECONDS, answer, gold, places, up_to_constant]))
    if isinstance(verdict := json.loads(reply or "null"), str):
        raise BrittlemapError(
            f"math-verify, which compares formulas, did not start ({verdict}). "
            "Install it again with `pip install math-verify`."
        )
    return verdict


def _ask(request: str) -> str:
    """The worker's reply, or "" if it ran out of time or memory."""
    if _worker(os.getpid()).poll() is not None:
        _worker.cache_clear()
    worker, reply = _worker(os.getpid()), ""
    assert worker.stdin and worker.stdout
    try:
        print(request, file=worker.stdin, flush=True)
        reply = worker.stdout.readline()
    except BrokenPipeError:  # it was killed just now
        pass
    finally:
        if not reply:  # if we were interrupted, its reply would be taken for the next one
            worker.kill()
            worker.communicate()
    return reply


@cache
def _worker(owner: int) -> Popen[str]:
    """One for each process that grades. It ends when that does, as its input is then closed."""
    command = [sys.executable, "-P", str(Path(__file__).with_name("algebra.py"))]
    return Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, text=True)
