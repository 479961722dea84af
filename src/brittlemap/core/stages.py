"""The stages of a run, what each rests on, and which of a folder's results are stale.

The manifest has a record for each stage: its `files`, and a digest of every setting and earlier
stage that it `rests_on`. A stage is stale when one of those has changed since. Nothing is deleted
for that: its files are just not read until it has run again.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from brittlemap.core.files import ROOT, text_hash
from brittlemap.core.study import Study

EXECUTED = "notebooks/"  # an executed notebook is a log: nothing rests on it
Manifest = dict[str, Any]


@dataclass(frozen=True)
class Stage:
    name: str
    settings: tuple[str, ...]  # the parts of the study that it depends on
    after: tuple["Stage", ...] = ()  # the stages whose files it reads
    makes: tuple[str, ...] = ()  # the tables without which it has not finished
    module: str = ""  # the module whose `write(run)` is the stage, when no notebook is

    @property
    def notebook(self) -> Path:
        return ROOT / "notebooks" / f"{self.name}.ipynb"

    @property
    def earlier(self) -> set["Stage"]:
        return {stage for before in self.after for stage in (before, *before.earlier)}


_ROLES = ("embedder", "local_embedder", "labeller")
_CREDITED = ("data", "analyst", *_ROLES)  # named at the foot of every table and figure
GENERATE = Stage("01_generate", ("problems", "traces", "generator", "seed"), (), ("traces",))
DIAGNOSE = Stage("02_diagnose", ("analyst", "kinds"), (GENERATE,), ("diagnoses",))
CLUSTER = Stage(
    "03_cluster", ("seed", "quick", *_ROLES, "clusters", "modes"), (GENERATE,), ("tree",)
)
ANALYZE = Stage(
    "04_analyze",
    ("seed", "verdicts", *_CREDITED),
    (DIAGNOSE, CLUSTER),
    ("accuracy", "table1", "table3", "modes"),
)
COMPARE = Stage("06_compare", ("seed", "verdicts", *_CREDITED), (DIAGNOSE, CLUSTER))
VALIDATE = Stage("05_validate", ("seed", "verdicts", "checks", *_CREDITED), (ANALYZE,))
REPAIR = Stage("08_repair", ("seed", "repair", *_CREDITED), (ANALYZE,))
NOTEBOOKS = (GENERATE, DIAGNOSE, CLUSTER, ANALYZE, COMPARE, VALIDATE, REPAIR)
FINDINGS = Stage("findings", _CREDITED, NOTEBOOKS, module="report.findings")
SUMMARY = Stage("summary", _CREDITED, NOTEBOOKS, module="report.summary")
EXPLORER = Stage("explorer", _CREDITED, (FINDINGS,), module="report.explorer")
MANUSCRIPT = Stage("manuscript", tuple(Study.model_fields), (FINDINGS,), module="report.manuscript")
STAGES = (*NOTEBOOKS, FINDINGS, SUMMARY, EXPLORER, MANUSCRIPT)
CHECK = Stage("check", ())  # the only stage of a check's folder


def basis(stage: Stage, manifest: Manifest) -> dict[str, str]:
    """What the stage would rest on, if it ran now."""
    names = [*stage.settings, *sorted(earlier.name for earlier in stage.earlier)]
    digests = _digests(manifest)
    return {name: digests.get(name, "") for name in names}


def fresh(manifest: Manifest) -> dict[str, dict[str, Any]]:
    """The records of the stages that are not stale."""
    digests = _digests(manifest)
    return {name: record for name, record in manifest["stages"].items() if name in digests}


def listed(manifest: Manifest) -> set[str]:
    """The files of every stage, stale or not."""
    return {name for record in manifest["stages"].values() for name in record["files"]}


def digest(value: object) -> str:
    return text_hash(json.dumps(value, sort_keys=True))[:16]


def _digests(manifest: Manifest) -> dict[str, str]:
    """Of each setting, and of the results of each stage that is not stale."""
    found = {name: digest(value) for name, value in manifest["settings"].items()}
    for stage in (*STAGES, CHECK):
        record = manifest["stages"].get(stage.name)
        if record and all(found.get(n, "") == was for n, was in record["rests_on"].items()):
            results = {n: sha for n, sha in record["files"].items() if not n.startswith(EXECUTED)}
            found[stage.name] = digest(results)
    return found
