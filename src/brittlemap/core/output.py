"""The one way to write a result: to scratch first, and then all at once into its folder.

A folder's `.brittlemap/files.json` records who wrote each file, with its hash. Only a recorded file
is ever replaced or removed, and one that has been edited since is set aside. A commit is written
down before its first file moves, so that whoever next opens the folder finishes it after a kill.
"""

import json
import os
import shutil
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from brittlemap import migrations
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.files import sha256, text_hash, write_text
from brittlemap.core.messages import warn

HIDDEN = ".brittlemap"
RECORD, PENDING = f"{HIDDEN}/files.json", f"{HIDDEN}/pending.json"
Hashes = dict[str, str]  # of files, by their names within a folder


class Output:
    """The files that one `owner`, such as "check", writes to a folder.

    As a context manager it refuses a second writer of the same owner, and commits if the block
    ends well. `names` are files that it will write, to be refused before any work if they are
    someone else's. With `overwrite`, such a file is set aside instead.
    """

    def __init__(
        self, folder: str | Path, owner: str, names: Iterable[str] = (), *, overwrite: bool = False
    ) -> None:
        self.overwrite = overwrite
        self.folder, self.owner = Path(folder).expanduser().resolve(), owner
        self.scratch = self.folder / HIDDEN / f"scratch-{uuid.uuid4().hex[:12]}"
        self._in_use = FileLock(f"{self.scratch}.lock", thread_local=False)
        self._alone = FileLock(self.folder / HIDDEN / f"{text_hash(owner)[:12]}.lock")
        self._names: dict[str, None] = {}  # in the order in which they will move
        self._keep: Collection[str] | None = None  # once it has committed
        self.must_own(names)

    def __enter__(self) -> Self:
        try:
            self._alone.acquire(blocking=False)
        except Timeout:
            raise BrittlemapError(f"Another brittlemap is at work in {self.folder}.") from None
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None and (self._keep is None or self.written()):
                self.commit(self._keep or ())
        finally:
            self.discard()
            self._alone.release()

    def path(self, name: str) -> Path:
        """Where to write what becomes the folder's file `name`."""
        self.must_own([name])
        if not self._in_use.is_locked:
            with locked(self.folder):
                self._in_use.acquire()
        self._names[name] = self._names.pop(name, None)
        (path := self.scratch / name).parent.mkdir(parents=True, exist_ok=True)
        return path

    def owned(self) -> Hashes:
        """The files of the owner's last commit."""
        return owners(self.folder).get(self.owner, {})

    def written(self) -> Hashes:
        """The files that wait for the commit."""
        paths = {name: self.scratch / name for name in self._names}
        return {name: sha256(path) for name, path in paths.items() if path.is_file()}

    def must_own(self, names: Iterable[str]) -> None:
        owned = self.owned()
        for name in names:
            path = self.folder / name
            blocking = [parent for parent in path.parents if parent.is_file()]
            may_replace = path.is_file() and (name in owned or self.overwrite)
            if blocking or (os.path.lexists(path) and not may_replace):
                raise BrittlemapError(
                    f"This command would replace {[*blocking, path][0]}, which it has no record "
                    "of writing. Move that file, or choose another place for the results."
                )

    def commit(self, keep: Collection[str] = ()) -> None:
        """Put what was written in the folder. The owner's other files go, but for those to `keep`.

        A long job may commit as it goes. What it committed or kept also stays at the block's end.
        """
        with locked(self.folder):
            self.must_own(new := self.written())
            files = new | {n: sha for n, sha in self.owned().items() if n in keep and n not in new}
            pending = {"owner": self.owner, "scratch": self.scratch.name, "files": files}
            write_text(self.folder / PENDING, json.dumps(pending))
            _finish(self.folder)
        self._keep = set(files)

    def keep_all(self) -> None:
        """Let the owner's files stay at the block's end, whatever else is written."""
        self._keep = set(self.owned())

    def discard(self) -> None:
        """Forget what was written since the last commit."""
        if self._in_use.is_locked:
            self._in_use.release()
            settle(self.folder, always=True)


@contextmanager
def output_file(path: str | Path, command: str, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch path that becomes the file `path`, unless that is not this command's."""
    path = Path(path).expanduser()
    with Output(path.parent, f"{command} {path.name}", [path.name], overwrite=overwrite) as output:
        yield output.path(path.name)


def owners(folder: Path) -> dict[str, Hashes]:
    """Who wrote which of a folder's files."""
    settle(folder)
    return _recorded(folder)


def settle(folder: Path, *, always: bool = False) -> None:
    """Finish a commit that was cut short. Call it before reading a folder's results."""
    if always or (folder / PENDING).exists():
        with locked(folder):
            pass


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a folder against other commits, having cleared up after any writer that was killed."""
    with FileLock(folder / HIDDEN / "commit.lock", is_singleton=True):
        if (folder / PENDING).exists():
            _finish(folder)
        for lock in (folder / HIDDEN).glob("scratch-*.lock"):
            with suppress(Timeout):
                with FileLock(lock, blocking=False):
                    shutil.rmtree(lock.with_suffix(""), ignore_errors=True)
                lock.unlink(missing_ok=True)
        yield


def _finish(folder: Path) -> None:
    """Carry out the pending commit. Every step can be repeated."""
    pending, record = json.loads((folder / PENDING).read_bytes()), _recorded(folder)
    old, new = record.get(pending["owner"], {}), _inside(pending["files"])
    scratch = folder / HIDDEN / Path(pending["scratch"]).name
    arriving = [name for name in new if (scratch / name).exists()]
    leaving = [name for name in old if name not in new and (folder / name).is_file()]
    for name in [*arriving, *leaving]:
        path = folder / name
        if path.is_file() and (digest := sha256(path)) not in (old.get(name), new.get(name)):
            kept = path.replace(path.with_stem(f"{path.stem}.kept-{digest[:8]}"))
            warn(f"{path} is not as brittlemap wrote it, so it is kept as {kept.name}.")
    for name in arriving:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / name).replace(folder / name)
    for name in leaving:
        (folder / name).unlink(missing_ok=True)
    record[pending["owner"]] = new
    write_text(folder / RECORD, json.dumps(record, indent=1, sort_keys=True) + "\n")
    (folder / PENDING).unlink()


def _recorded(folder: Path) -> dict[str, Hashes]:
    try:
        stored = folder / RECORD
        record = json.loads(stored.read_bytes()) if stored.exists() else migrations.owners(folder)
        return {owner: _inside(files) for owner, files in record.items()}
    except (ValueError, AttributeError, TypeError) as error:
        raise BrittlemapError(
            f"The record of what brittlemap wrote in {folder} is damaged ({error}). Without it, "
            "brittlemap cannot tell its own files from yours, so write to a new folder."
        ) from error


def _inside(files: Hashes) -> Hashes:
    """A folder may come from anyone, so its record gives no say over files outside it."""
    for name in files.keys():  # noqa: SIM118 (a list is refused too)
        if Path(name).anchor or ".." in Path(name).parts:
            raise ValueError(f"{name} is outside the folder")
    return files
