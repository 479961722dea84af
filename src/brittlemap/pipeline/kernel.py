"""Run notebooks with papermill, in this interpreter, with their progress on the terminal."""

import json
import logging
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from brittlemap.core import errors
from brittlemap.core.files import write_text
from brittlemap.core.messages import TERMINAL

Execute = Callable[[Path, Path, dict[str, str], str], str]
# The kernel runs this while papermill loads here. Collecting less garbage saves it a tenth.
WARM_UP = "import gc; gc.set_threshold(20_000); import brittlemap.tables; gc.freeze()"


@contextmanager
def kernel(environment: dict[str, str] | None = None) -> Iterator[Execute]:
    """Yield `execute(notebook, copy, parameters, skip)`, which returns the executed notebook.

    Cells tagged `skip` are left out. If the notebook fails, it is kept beside the path `copy`.

    The notebooks share one kernel, so that libraries are imported once. Its variables are cleared
    between them. The kernel is described afresh, because a user's "python3" may be any Python.
    """
    from jupyter_client import KernelManager
    from jupyter_client.kernelspec import KernelSpecManager

    logging.getLogger("papermill").setLevel(logging.ERROR)
    environment = {TERMINAL: "yes" * sys.stderr.isatty(), **(environment or {})}
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        specification = {
            "argv": [*command, "--HistoryManager.enabled=False", "-c", WARM_UP],
            "display_name": "Python 3",
            "language": "python",
            "env": {name: value.replace("$", "$$") for name, value in environment.items()},
        }
        (Path(folder) / "python3").mkdir()
        (Path(folder) / "python3" / "kernel.json").write_text(json.dumps(specification))
        local = {"transport": "ipc", "ip": f"{folder}/kernel"} if os.name == "posix" else {}
        manager = KernelManager(
            client_class="jupyter_client.asynchronous.AsyncKernelClient",
            kernel_name="python3",
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[folder]),
            **(local if len(folder) < 80 else {}),  # the path of a socket has a limit
        )
        executed: list[Path] = []

        def execute(notebook: Path, copy: Path, parameters: dict[str, str], skip: str = "") -> str:
            import papermill
            from nbclient.exceptions import DeadKernelError

            failed = copy.with_suffix(".failed.ipynb")
            failed.unlink(missing_ok=True)
            working, source = Path(folder) / notebook.name, json.loads(notebook.read_bytes())
            source["cells"] = [
                cell for cell in source["cells"] if skip not in cell["metadata"].get("tags", [])
            ]
            working.write_text(json.dumps(source))
            if executed:
                client = manager.blocking_client()
                client.execute("%reset -f", silent=True, reply=True)
                client.stop_channels()
            executed.append(notebook)
            try:
                papermill.execute_notebook(
                    working,
                    working,
                    parameters,
                    km=manager,
                    start_timeout=600,
                    progress_bar=False,
                    request_save_on_cell_execute=False,
                    stderr_file=sys.stderr,
                )
            except papermill.PapermillExecutionError as error:
                write_text(failed, working.read_text(encoding="utf-8"))
                raise _as_message(error.ename, error.evalue, failed) from None
            except DeadKernelError:
                message = f"{notebook.stem} was stopped from outside, perhaps for lack of memory."
                raise errors.BrittlemapError(message) from None
            return working.read_text(encoding="utf-8")

        try:
            manager.start_kernel()
            yield execute
        finally:
            if manager.has_kernel:
                manager.shutdown_kernel(now=True)


def _as_message(name: str, message: str, copy: Path) -> errors.BrittlemapError:
    if name == "UnavailableError":
        return errors.UnavailableError(message)
    if name == "BrittlemapError":
        return errors.BrittlemapError(message)
    return errors.BrittlemapError(f"{name}: {message}\nThe traceback is in {copy}.")
