"""Run notebooks with papermill, in this interpreter, with their progress on the terminal."""

import json
import logging
import os
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from brittlemap.core import errors
from brittlemap.core.files import write_text
from brittlemap.core.messages import TERMINAL

# The kernel runs this while papermill loads here. Collecting less garbage saves it a tenth.
WARM_UP = "import gc; gc.set_threshold(20_000); import brittlemap.tables; gc.freeze()"
REQUEST: dict[str, Any] = {}  # in the kernel: what the runner tells `start`, outside the notebook


class Kernel:
    """One kernel for several notebooks, so that libraries are imported once.

    It is described afresh, because a user's "python3" may be any Python.
    """

    def __enter__(self) -> Self:
        from jupyter_client import KernelManager
        from jupyter_client.kernelspec import KernelSpecManager

        self._scratch = tempfile.TemporaryDirectory()
        folder = self._folder = Path(self._scratch.name)
        # With -P, and --ignore-cwd for an older IPython, nothing comes from the working folder.
        command = [sys.executable, "-P", "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        specification = {
            "argv": [*command, "--HistoryManager.enabled=False", "--ignore-cwd", "-c", WARM_UP],
            "display_name": "Python 3",
            "language": "python",
            "env": {TERMINAL: "yes" * sys.stderr.isatty()},
        }
        write_text(folder / "python3" / "kernel.json", json.dumps(specification))
        local = {"transport": "ipc", "ip": f"{folder}/kernel"} if os.name == "posix" else {}
        self._manager = KernelManager(
            client_class="jupyter_client.asynchronous.AsyncKernelClient",
            kernel_name="python3",
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[str(folder)]),
            **(local if len(str(folder)) < 80 else {}),  # the path of a socket has a limit
        )
        self._manager.start_kernel()
        return self

    def __exit__(self, *_: object) -> None:
        self._manager.shutdown_kernel(now=True)
        self._scratch.cleanup()

    def execute(
        self,
        notebook: Path,
        parameters: Mapping[str, object],
        *,
        request: Mapping[str, object] | None = None,
        failed: Path | None = None,
    ) -> str:
        """The executed notebook. If it fails, it goes to `failed`."""
        import nbformat
        import papermill
        from nbclient.exceptions import DeadKernelError

        logging.getLogger("papermill").setLevel(logging.ERROR)
        copy = self._folder / notebook.name
        self._prepare(dict(request or {}))
        try:
            executed = papermill.execute_notebook(
                notebook,
                copy,
                dict(parameters),
                km=self._manager,
                start_timeout=600,
                progress_bar=False,
                request_save_on_cell_execute=False,
                stderr_file=sys.stderr,
            )
        except papermill.PapermillExecutionError as error:
            if error.ename in ("BrittlemapError", "UnavailableError"):
                raise getattr(errors, error.ename)(error.evalue) from None
            where = f"\nThe traceback is in {failed}." if failed else ""
            if failed:
                write_text(failed, copy.read_text(encoding="utf-8"))
            raise errors.BrittlemapError(f"{error.ename}: {error.evalue}{where}") from None
        except DeadKernelError:
            message = f"{notebook.stem} was stopped from outside, perhaps for lack of memory."
            raise errors.BrittlemapError(message) from None
        del executed.metadata["papermill"]  # it holds this computer's paths
        return nbformat.writes(executed).replace(f"{Path.home()}/", "~/")

    def _prepare(self, request: dict[str, object]) -> None:
        """Hand over the request, and clear the last notebook's variables."""
        client = self._manager.blocking_client()
        client.start_channels()
        client.wait_for_ready(timeout=600)
        code = f"import {__name__} as kernel\nkernel.REQUEST = {request!r}\n%reset -f"
        client.execute(code, silent=True, reply=True)
        client.stop_channels()
