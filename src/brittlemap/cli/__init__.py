"""The command line. A module here registers its commands, and imports the work only when run."""

import argparse
import atexit
import gc
import importlib
import os
import pkgutil
import sys
import traceback
from collections.abc import Sequence

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import say


def command_line() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="brittlemap", description="Say what goes wrong in a language model's reasoning."
    )
    parser.set_defaults(error_status=1)  # a command for which 1 is a result sets another
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"brittlemap.cli.{module.name}").register(commands)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = command_line().parse_args(arguments)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")  # or its idle threads spin for long
    gc.set_threshold(50_000)  # looking for garbage less often saves a tenth of the time
    atexit.register(gc.freeze)  # or Python spends half a second on garbage as it exits
    try:
        status = options.command(options) or 0
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # the reader, such as `head`, has gone, and the work may not be done
        for stream in (sys.stdout, sys.stderr):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return 141
    except (BrittlemapError, OSError) as error:
        say(f"error: {error}")
        return options.error_status
    except Exception:
        traceback.print_exc()
        return options.error_status
    except KeyboardInterrupt:
        say("Interrupted. The same command resumes the work.")
        return 130
