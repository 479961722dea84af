"""Whether a stage has work to do: a hash of everything that its results depend on."""

import json
from functools import cache
from importlib import metadata
from pathlib import Path

from brittlemap.core import sources, stages
from brittlemap.core.endpoint import Endpoint
from brittlemap.core.files import PACKAGE, sha256, text_hash
from brittlemap.core.output import Hashes
from brittlemap.core.runs import Run
from brittlemap.core.stages import Stage
from brittlemap.core.study import Study, shareable

LIBRARIES = """brittlemap datasets hdbscan math-verify matplotlib numpy onnxruntime openai pandas
papermill plotly pyarrow pystemmer scikit-learn scipy seaborn tokenizers typst umap-learn"""
FEWEST_COMPARED = 10  # problems that every model must have answered


def applies(stage: Stage, study: Study, run: Run) -> bool:
    if stage is stages.COMPARE:
        facts = run.notes("traces")
        return len(facts["models"]) > 1 and facts["common_problems"] >= FEWEST_COMPARED
    if stage is stages.REPAIR:
        return study.repair is not None
    if stage is stages.VALIDATE:
        return study.validation and not study.quick
    return stage is not stages.MANUSCRIPT or not study.quick


def served(study: Study) -> dict[str, Endpoint]:
    """The served models that a run asks. A quick one embeds nothing."""
    return (study.changed({"embedder": None}) if study.quick else study).endpoints()


def fingerprint(stage: Stage, study: Study, run: Run, inputs: Hashes) -> str:
    """It changes when the stage's settings, `inputs`, servers, source or libraries do."""
    stored = study.stored(run.place)
    parts: list[object] = [{key: stored[key] for key in stage.settings}]
    parts += [library_versions(), _source(), study.quick]
    for role, endpoint in served(study).items():
        from brittlemap.llm import checkpoints

        if role in stage.settings:
            parts += [endpoint.shown_address(), checkpoints.last(endpoint, role)]
    if not stage.module:
        cells = json.loads(stage.notebook.read_bytes())["cells"]
        parts.append(["".join(cell["source"]) for cell in cells])
    if stage is stages.GENERATE:
        parts.append(list(inputs.values()))
    if stage is stages.DIAGNOSE and study.analyst:  # Table 1 quotes the analyst's measured accuracy
        from brittlemap.diagnosis.scoring import stored_report

        parts.append(stored_report(study.analyst))
    if stage is stages.REPAIR and study.repair:
        given = [Path(name) for name in (study.repair.recording, study.repair.pool) if name]
        parts.append([_content(path) for path in given if path.exists()])
    return stages.digest(parts)


def is_current(stage: Stage, study: Study, run: Run, inputs: Hashes) -> bool:
    """Does the folder hold the stage's results for this study, or none if it does not apply?"""
    manifest = run.manifest
    if not applies(stage, study, run):
        return stage.name not in manifest["stages"]
    record = stages.fresh(manifest).get(stage.name, {})
    same = record.get("fingerprint") == fingerprint(stage, study, run, inputs)
    if not (same and run.intact(record["files"])):
        return False
    # GSM8K's solutions are an optional input: once they can be had, they are worth a rerun.
    lacked = stage is stages.GENERATE and not run.notes("traces")["had_references"]
    return not (lacked and sources.have_gsm8k())


def input_hashes(study: Study, run: Run) -> Hashes:
    hashes = {}
    for name in study.inputs():
        if name in sources.pins():
            sources.local_copy(name)  # a copy that has changed is an error, even with nothing to do
            hashes[name] = sources.pins()[name]["sha256"]
        elif Path(name).exists():
            hashes[shareable(name, run.place)] = _content(Path(name))
        elif study.problems and name == study.problems.source and not study.problems.revision:
            from brittlemap.traces.problems import load_problems

            hashes[name] = text_hash(load_problems(study).to_json())  # the Hub's copy may change
    return hashes


def _content(path: Path) -> str:
    """The hash of a file, or of the files under a folder."""
    if path.is_file():
        return sha256(path)
    files = (each for each in sorted(path.rglob("*")) if each.is_file() and each.suffix != ".pyc")
    return text_hash("".join(map(sha256, files)))


@cache
def library_versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in LIBRARIES.split()}


@cache
def _source() -> str:
    return _content(PACKAGE)
