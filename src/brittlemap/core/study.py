"""A study: where the traces come from, which models play which role, and the settings.

The comment after a setting is its entry in docs/reference.md.
"""

import difflib
import json
import os
import re
import tomllib
from collections.abc import Callable, Mapping
from operator import attrgetter
from pathlib import Path
from typing import Any, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from brittlemap import migrations
from brittlemap.core import sources
from brittlemap.core.endpoint import Endpoint
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.files import ROOT
from brittlemap.core.recipe import Recipe

STUDIES = ROOT / "data" / "studies"
ROLES = ("generator", "analyst", "labeller", "embedder")
PATHS = (
    *("traces.files", "traces.published", "problems.source"),
    *("repair.recording", "repair.pool", "repair.model", "local_embedder"),
)
_BACKSLASH = (
    " Between double quotes a backslash starts an escape. Write a Windows path with forward "
    'slashes, as in "C:/logs/run.csv".'
)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Problems(Section):
    source: str  # a file or a Hugging Face dataset; with [traces], only its problems are kept
    config: str | None = None
    split: str | None = None
    revision: str | None = None
    columns: dict[str, str] = {}
    sample: int | None = Field(default=None, ge=1)  # the size of a seeded sample


class Traces(Section):
    files: list[str] = Field(min_length=1)  # logs, or names in data/sources.toml
    columns: dict[str, str] = {}
    model: str | None = None
    strict: bool = False
    encoding: str | None = None
    answer_kind: str | None = None
    pass_mark: float | None = None
    published: str | None = None  # a ZeroEval summary, to show beside the accuracy


class Clusters(Section):
    min_cluster_size: int = Field(default=5, ge=2)
    min_samples: int = Field(default=2, ge=1)  # as the hdbscan library counts them
    exact_limit: int = Field(default=150_000, ge=1000)  # approximate past so many sentences


class Modes(Section):
    min_problems: int = Field(default=20, ge=2)  # in a mode, or a fifth of all if that is fewer
    max_leaves: int = Field(default=80, ge=1)  # of the tree of operations


class Verdicts(Section):
    permutations: int = Field(default=4999, ge=99)
    holdout: float = Field(default=0.0, ge=0, le=0.9)  # share reserved to confirm findings


class Checks(Section):
    shuffles: int = Field(default=1000, ge=10)  # of the outcomes, in the validation


class Study(Section):
    name: str  # the run folder's name; by default the file's
    data: str = ""  # how the outputs name the data
    seed: int = Field(default=0, ge=0, lt=2**31)
    validation: bool = False  # also run 05_validate
    quick: bool = False
    kinds: list[str] = []  # your own kinds of mistake, for an LLM analyst
    local_embedder: str = "Xenova/all-MiniLM-L6-v2"  # a Hub name, or a folder
    problems: Problems | None = None
    traces: Traces | None = None
    generator: Endpoint | None = None
    analyst: Endpoint | None = None
    labeller: Endpoint | None = None
    embedder: Endpoint | None = None
    clusters: Clusters = Clusters()
    modes: Modes = Modes()
    verdicts: Verdicts = Verdicts()
    checks: Checks = Checks()
    repair: Recipe | None = None

    @model_validator(mode="after")
    def _has_one_source_of_traces(self) -> Self:
        if self.traces and self.generator:
            raise ValueError("give recorded [traces] or a [generator], not both")
        if not self.traces and not (self.generator and self.problems):
            raise ValueError("give recorded [traces], or [problems] and a [generator]")
        if self.kinds and not self.analyst:
            raise ValueError("kinds are sorted by an LLM: give an [analyst], or --analyst-model")
        return self

    @property
    def is_built_in(self) -> bool:
        """Is it one of the project's own studies, rather than a user's?"""
        path = STUDIES / f"{self.name}.toml"
        return path.is_file() and tomllib.loads(path.read_text("utf-8"))["data"] == self.data

    def changed(self, overrides: Mapping[str, object]) -> "Study":
        """A copy with other settings, by their dotted names."""
        return _checked(self.model_dump(), overrides, "the settings") if overrides else self

    def value(self, key: str) -> Any:
        """A setting, by its dotted name."""
        return attrgetter(key)(self)

    def stored(self, folder: Path) -> dict[str, Any]:
        """The settings as a run folder keeps them. They can be shared: no key, no home path."""
        return self.with_paths(lambda name: shareable(name, folder)).model_dump(mode="json")

    def beside(self, folder: Path) -> "Study":
        """A copy in which each path that leads somewhere from `folder` is absolute."""
        return self.with_paths(lambda name: _resolve(name, folder))

    def with_paths(self, change: Callable[[str], str]) -> "Study":
        """A copy with another name for each setting that may be a path."""
        settings = self.model_dump()
        for key in PATHS:
            section, _, name = key.rpartition(".")
            holder = (settings[section] or {}) if section else settings
            if value := holder.get(name):
                holder[name] = list(map(change, value)) if name == "files" else change(value)
        return Study.model_validate(settings)

    def endpoints(self) -> dict[str, Endpoint]:
        """The roles that a model behind an API plays."""
        return {role: getattr(self, role) for role in ROLES if getattr(self, role)}

    def inputs(self) -> list[str]:
        """Everything that the first stage reads: pinned names, paths, perhaps a dataset's name."""
        recorded = [*self.traces.files, self.traces.published] if self.traces else []
        return [name for name in [self.problems and self.problems.source, *recorded] if name]


def locate(name: str) -> Path:
    """The file behind one of a study's inputs."""
    return sources.fetch(name) if name in sources.pins() else Path(name)


def load_study(study: str | Path | Study, overrides: Mapping[str, object] | None = None) -> Study:
    """Read a study by name or from a file. Overrides have dotted names: `clusters.min_samples`."""
    if isinstance(study, Study):
        return study.changed(overrides or {})
    built_in = {path.stem: path for path in sorted(STUDIES.glob("*.toml"))}
    path = built_in.get(str(study), Path(study).expanduser())
    if not path.is_file():
        raise BrittlemapError(
            f"There is no study '{study}'. Name a .toml file or one of: {', '.join(built_in)}."
        )
    try:
        text = path.read_text(encoding="utf-8-sig")
        settings = json.loads(text) if path.suffix == ".json" else tomllib.loads(text)
        settings = migrations.study_file(path, settings)
    except ValueError as error:
        advice = _BACKSLASH * bool(re.search(r"hex value|Unescaped '\\'|Invalid \\", str(error)))
        raise BrittlemapError(f"{path} is not a valid study file: {error}.{advice}") from error
    return _found(
        _checked({"name": path.stem, **settings}, overrides or {}, str(path)), path.parent
    )


def study_of_logs(
    files: list[str], settings: Mapping[str, object] | None, **reading: object
) -> Study:
    """The study of a user's own logs. `reading` has the options of `load_traces`."""
    given = {"name": "run", "traces": {"files": files, **reading}}
    return _found(_checked(given, settings or {}, "the settings"), Path.cwd())


def shareable(name: str, folder: Path) -> str:
    """A path as a run folder stores it: from that folder, or else from `~`."""
    path, home = Path(name), Path.home().resolve()
    if not path.is_absolute():
        return name
    if path.is_relative_to(home) and not folder.is_relative_to(home):
        return f"~/{path.relative_to(home).as_posix()}"
    return Path(os.path.relpath(path, folder)).as_posix() if path.drive == folder.drive else name


def _found(study: Study, folder: Path) -> Study:
    for name in [*study.traces.files, study.traces.published] if study.traces else []:
        if name and name not in sources.pins() and not (folder / Path(name).expanduser()).exists():
            raise BrittlemapError(f"There is no file {folder / Path(name).expanduser()}.")
    return study.beside(folder)


def _checked(settings: dict[str, Any], overrides: Mapping[str, object], origin: str) -> Study:
    for key, value in overrides.items():
        _apply(key, value, settings)
    try:
        return Study.model_validate(settings)
    except ValidationError as error:
        faults = "; ".join(_explain(fault) for fault in error.errors())
        raise BrittlemapError(f"In {origin}: {faults}") from None


def _resolve(name: str, folder: Path) -> str:
    path = folder / Path(name).expanduser()
    return str(path.resolve()) if name not in sources.pins() and path.exists() else name


def _apply(key: str, value: object, settings: dict[str, Any]) -> None:
    *sections, name = key.split(".")
    for section in sections:
        settings[section] = settings.get(section) or {}
        settings = settings[section]
        if not isinstance(settings, dict):
            raise BrittlemapError(f"Cannot set '{key}': '{section}' is not a section.")
    settings[name] = value


def _explain(fault: Any) -> str:
    where = ".".join(map(str, fault["loc"]))
    if fault["type"] != "extra_forbidden":
        message = fault["msg"].removeprefix("Value error, ")
        return f"setting '{where}': {message}" if where else message
    section: Any = Study
    for name in fault["loc"][:-1]:
        annotation = section.model_fields[name].annotation
        section = (get_args(annotation) or [annotation])[0]
    known = list(section.model_fields)
    close = difflib.get_close_matches(fault["loc"][-1], known, n=1)
    hint = f"did you mean '{close[0]}'?" if close else f"known: {', '.join(known)}"
    return f"unknown setting '{where}' ({hint})"
