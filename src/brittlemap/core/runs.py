"""A run folder: the only thing that the stages share."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from brittlemap import migrations
from brittlemap.core import stages
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.files import sha256
from brittlemap.core.findings import Finding, Topic
from brittlemap.core.output import HIDDEN, Output, settle
from brittlemap.core.study import Study

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 3
MANIFEST = "manifest.json"
OWNER = "run"  # of all of its files. The manifest says which stage wrote which.
EMPTY = "notes/empty-{}.json"  # all that a quick run keeps of a table without rows: its columns
REMAKE = "To remake the folder, run the command that made it again."


class Saveable(Protocol):
    def save(self, folder: Path) -> object: ...


class Run:
    """The results in one folder. `run["modes"]` reads a table as a DataFrame, `run.cards` and
    `run.findings` give the report, and `run.study` and `run.manifest` say how it was made."""

    quick = False  # while a quick run writes to it: then no PDF, LaTeX or empty table is written

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser().resolve()

    def __repr__(self) -> str:
        return f"Run({self.folder.name!r})"

    def __contains__(self, name: str) -> bool:
        stored = self.has(f"{name}.parquet") or self.has(EMPTY.format(name))
        return stored or migrations.has_only_csv(self, name)

    def __getitem__(self, name: str) -> pd.DataFrame:
        import pandas as pd

        path = self.path(f"{name}.parquet")
        if name not in self:
            tables = [p.stem for p in sorted(self.folder.glob("*.parquet")) if p.stem in self]
            raise BrittlemapError(
                f"{self.folder} has no table '{name}'. It has: {', '.join(tables) or 'none'}. A "
                "quick run and a check write fewer tables than a full run. If you are running the "
                "notebooks yourself, run the earlier notebooks first."
            )
        if not path.exists() and self.has(EMPTY.format(name)):
            types = self.read_json(EMPTY.format(name))
            return pd.DataFrame(columns=list(types)).astype(types)
        try:
            table = pd.read_parquet(path) if path.exists() else migrations.csv_table(self, name)
        except (OSError, ValueError) as error:
            raise BrittlemapError(f"{path} is damaged ({error}). {REMAKE}") from error
        return migrations.table(self, name, table)

    def files(self) -> list[str]:
        """The names of the files that its stages wrote, but for those that are stale."""
        return [name for record in stages.fresh(self.manifest).values() for name in record["files"]]

    def path(self, name: str) -> Path:
        """Where to read one of its files. A stale one is refused."""
        if stage := self._stale_stage(name):
            raise BrittlemapError(
                f"{name} in {self.folder} is stale: what it was made from has changed since. "
                f"Run the stage {stage} again, or the command that made the folder."
            )
        return self.folder / name

    def has(self, name: str) -> bool:
        """Does it hold such a file, and not a stale one?"""
        return not self._stale_stage(name) and (self.folder / name).exists()

    def intact(self, hashes: dict[str, str]) -> bool:
        """Are these files there, with these hashes?"""
        paths = {self.folder / name: digest for name, digest in hashes.items()}
        return all(path.is_file() and sha256(path) == digest for path, digest in paths.items())

    def _stale_stage(self, name: str) -> str | None:
        manifest = self.manifest
        writers = {stage for stage, record in manifest["stages"].items() if name in record["files"]}
        return None if not writers or writers & set(stages.fresh(manifest)) else min(writers)

    @property
    def manifest(self) -> dict[str, Any]:
        """The settings, input hashes, model names and library versions behind these results."""
        settle(self.folder)
        blank = {"format_version": FORMAT_VERSION, "finished": False, "settings": {}, "stages": {}}
        if not (path := self.folder / MANIFEST).is_file():
            return blank
        try:
            stored = json.loads(path.read_bytes())
            if (version := stored["format_version"]) > FORMAT_VERSION:
                raise BrittlemapError(
                    f"{self.folder} has format {version}, and this brittlemap reads formats up to "
                    f"{FORMAT_VERSION}. Upgrade brittlemap."
                )
            manifest = migrations.manifest(blank | stored, self.folder)
            stages.fresh(manifest), stages.listed(manifest)  # a record of another shape fails here
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise BrittlemapError(
                f"{path} is damaged, or is not brittlemap's. Write to a new folder; vectors and "
                "paid replies are cached outside this one."
            ) from error
        return manifest

    @cached_property
    def study(self) -> Study:
        """The settings behind these results."""
        try:
            return Study.model_validate(self.manifest["settings"]).beside(self.place)
        except ValueError as error:
            raise BrittlemapError(f"{self.folder} holds no usable settings. {REMAKE}") from error

    @property
    def place(self) -> Path:
        """The folder that stored paths start from. The runner works in a copy inside it."""
        return self.folder.parents[1] if self.folder.parent.name == HIDDEN else self.folder

    @property
    def cards(self) -> list[Finding]:
        """The findings as records, in the order of the report."""
        cards = self.notes("findings")["cards"]
        return [Finding(**card | {"topic": Topic(card["topic"])}) for card in cards]

    @property
    def findings(self) -> list[str]:
        """The main findings, a sentence or two each."""
        return [f"{card.headline} {card.evidence}".strip() for card in self.cards]

    @property
    def title(self) -> str:
        models = self.notes("traces")["models"]
        if self.has("notes/check.json"):
            return f"What changed since {self.notes('check')['base']}?"
        if len(models) > 1:
            return f"Where do these {len(models)} models go wrong?"
        return f"Where does {'your model' if models == ['unnamed'] else models[0]} go wrong?"

    def provenance(self) -> dict[str, str]:
        """The data and the models that made these results."""
        study = self.study
        local = Path(study.local_embedder).name
        used = {
            "data": study.data or "the logs listed in manifest.json",
            "generator": ", ".join(self.notes("traces")["models"]),
            "analyst": study.analyst.model if study.analyst else "brittlemap's local analyst",
            "embedder": study.embedder.model if study.embedder else f"{local} (ONNX)",
            "labeller": study.labeller.model if study.labeller else migrations.namer(self),
        }
        if self.has("notes/check.json"):  # a check diagnoses nothing
            del used["analyst"]
        if study.quick and migrations.format_of(self, "tree.parquet") >= 3:  # nothing was embedded
            del used["embedder"]
        return used

    def credit(self) -> str:
        """The provenance as one line, for the foot of a table or figure."""
        return " ".join(f"{key.title()}: {name}." for key, name in self.provenance().items())

    def notes(self, name: str) -> dict[str, Any]:
        """The facts that `note` kept."""
        return migrations.notes(self, name, self.read_json(f"notes/{name}.json"))

    def read_json(self, name: str) -> Any:
        try:
            return json.loads(self.path(name).read_bytes())
        except FileNotFoundError:
            raise BrittlemapError(
                f"{self.folder} has no {name}. Run the earlier notebooks first, or make paper."
            ) from None
        except ValueError as error:
            raise BrittlemapError(f"{self.folder / name} is damaged ({error}). {REMAKE}") from error

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """Yield a scratch path that becomes the folder's file `name`."""
        with Output(self.folder, OWNER, [name]) as output:
            output.keep_all()
            yield output.path(name)

    def save(self, name: str, data: pd.DataFrame | Saveable) -> None:
        """Keep a table as Parquet, or a map of modes in a folder of its own."""
        import pandas as pd

        if not isinstance(data, pd.DataFrame):
            with tempfile.TemporaryDirectory() as folder:
                data.save(Path(folder))
                for path in sorted(Path(folder).glob("[!.]*")):
                    with self.writing(f"{name}/{path.name}") as scratch:
                        scratch.write_bytes(path.read_bytes())
        elif data.empty and self.quick:
            self.write_json(EMPTY.format(name), data.dtypes.astype(str).to_dict())
        else:
            bare = data.copy(deep=False)
            bare.attrs = {}
            with self.writing(f"{name}.parquet") as scratch:
                bare.to_parquet(scratch, index=False)

    def note(self, name: str, **facts: object) -> None:
        """Keep facts that are not a table, for later stages and the reports."""
        self.write_json(f"notes/{name}.json", facts)

    def write_json(self, name: str, value: object) -> None:
        self.write_text(name, as_json(value))

    def write_text(self, name: str, text: str) -> None:
        with self.writing(name) as scratch:
            scratch.write_text(text, encoding="utf-8", newline="\n")


def as_json(value: object) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False, default=lambda x: x.tolist()) + "\n"


def open_run(folder: str | Path) -> Run:
    """Open the results that `make paper`, `brittlemap paper` or `brittlemap run` left."""
    run = Run(folder)
    if not run.has(MANIFEST):
        raise BrittlemapError(f"{run.folder} is not a run folder: it has no {MANIFEST}.")
    return run
