"""A stage's results on their way into a run folder."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from brittlemap.core import stages
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.output import Output
from brittlemap.core.runs import EMPTY, FORMAT_VERSION, MANIFEST, OWNER, Run, as_json
from brittlemap.core.stages import Manifest, Stage, listed
from brittlemap.core.study import Study


class Draft(Run):
    """A run folder as one stage sees it. What the stage saves waits in scratch until `commit`."""

    def __init__(self, folder: str | Path, stage: Stage, study: Study | None = None) -> None:
        super().__init__(folder)
        self.stage = stage
        self.output = output_of(Run(folder), "check" if stage is stages.CHECK else "run")
        manifest = self.manifest
        self._basis = stages.basis(stage, manifest)
        self._settings = {}  # those that it changes, as they are stored
        if study:
            before = self.study.model_dump() if manifest["settings"] else {}
            stored, self.study = study.stored(self.place), study
            changed = [key for key, now in study.model_dump().items() if before.get(key, ()) != now]
            self._settings = {key: stored[key] for key in changed}
        self.quick = stage is not stages.CHECK and self.study.quick

    def path(self, name: str) -> Path:
        return self.output.scratch / name if self._saved(name) else super().path(name)

    def has(self, name: str) -> bool:
        return self._saved(name) or super().has(name)

    def _saved(self, name: str) -> bool:
        return (self.output.scratch / name).exists()

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        self._must_be_fresh()
        path = self.output.path(name)
        try:
            yield path
        except BaseException:
            path.unlink(missing_ok=True)
            raise

    def commit(self, *, add: bool = False, record: Manifest | None = None, **facts: object) -> None:
        """Put the stage's files in place of its earlier ones, with a `record` and `facts` for the
        manifest. With `add`, earlier ones that it has not remade stay, unless they are stale."""
        self._must_be_fresh()
        stage, manifest = self.stage, self._next_manifest()
        earlier = stages.fresh(manifest).get(stage.name, {}) if add else {}
        files = earlier.get("files", {}) | self.output.written()
        if missing := [n for n in stage.makes if not {f"{n}.parquet", EMPTY.format(n)} & {*files}]:
            raise BrittlemapError(
                f"{stage.name} has not saved {', '.join(missing)}, so nothing was changed. "
                "Run the notebook from the top."
            )
        with self.output as output:
            self._must_be_fresh()  # again, now that no other stage can change the folder
            manifest = self._next_manifest()
            rests_on = stages.basis(stage, manifest)
            manifest["stages"][stage.name] = {
                "files": files,
                "rests_on": rests_on,
                **(record or {}),
            }
            commit_manifest(output, manifest | {"finished": False} | facts)
        self._basis = rests_on

    def _next_manifest(self) -> Manifest:
        manifest = self.manifest
        return manifest | {"settings": manifest["settings"] | self._settings}

    def _must_be_fresh(self) -> None:
        now = stages.basis(self.stage, self.manifest)
        if changed := [name for name, digest in self._basis.items() if now[name] != digest]:
            raise BrittlemapError(
                f"Since {self.stage.name} started, the folder has changed ({', '.join(changed)}), "
                "so what it holds in memory is out of date. Nothing was saved or deleted. Run the "
                "notebook again from the top."
            )


def output_of(run: Run, kind: str = "run") -> Output:
    """The way into a folder, unless it holds other results or a user's files are in the way."""
    output = Output(run.folder, OWNER, [MANIFEST, "study.json"])
    if run.has(MANIFEST) and (held := run.manifest.get("kind", "run")) != kind:
        raise BrittlemapError(f"{run.folder} holds a {held}, not a {kind}. Choose another --out.")
    return output


def commit_manifest(output: Output, manifest: Manifest, drop: Iterable[str] = ()) -> None:
    """Commit what was written, under this manifest. The files that it no longer lists go."""
    gone = {*drop, *(listed(Run(output.folder).manifest) - listed(manifest))}
    manifest = manifest | {"format_version": FORMAT_VERSION}
    # study.json is a copy for people, and a study file in its own right.
    for name, value in (("study.json", manifest["settings"]), (MANIFEST, manifest)):
        output.path(name).write_text(as_json(value), encoding="utf-8", newline="\n")
    output.commit(keep=set(output.owned()) - gone)


def amend(run: Run, **changes: object) -> None:
    """Change a folder's manifest alone."""
    with Output(run.folder, OWNER) as output:
        commit_manifest(output, run.manifest | changes)
