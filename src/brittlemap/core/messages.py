"""Messages and progress. All of it goes to stderr, so that stdout holds only results."""

import builtins
import os
import sys
from typing import Any

TERMINAL = "BRITTLEMAP_TERMINAL"  # tells a kernel whether its messages reach a terminal
LINE = "{desc}: {n:,} of {total:,} {unit}s in {elapsed}, {remaining} to go"


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"warning: {message}")


def progress(description: str, total: int, unit: str) -> Any:
    """A tqdm bar, to use as a context manager. It appears only for work that takes a while."""
    from tqdm import tqdm

    watched = os.environ.get(TERMINAL, sys.stderr.isatty() or hasattr(builtins, "__IPYTHON__"))
    pause = 1 if watched else 10
    timing = {"delay": pause, "mininterval": pause, "miniters": 1, "leave": bool(watched)}
    log = _Log()
    look = {"file": sys.stderr, "ncols": 88} if watched else {"file": log, "bar_format": LINE}
    log.bar = tqdm(desc=description, total=total, unit=unit, **timing, **look)
    return log.bar


class _Log:
    """A log cannot redraw a bar, so each state is a line of its own, at ever longer intervals."""

    bar: Any = None

    def write(self, state: str) -> None:
        if state.strip():
            say(state.strip())
            self.bar.mininterval = min(2 * self.bar.mininterval, 300)
