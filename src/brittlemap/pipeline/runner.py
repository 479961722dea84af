"""Bring a run folder up to date: run each stage whose settings, inputs or source have changed."""

import importlib
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from brittlemap.core import sources
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.files import sha256, write_text
from brittlemap.core.messages import say
from brittlemap.core.runs import Run, open_run
from brittlemap.core.study import Study
from brittlemap.pipeline import stages
from brittlemap.pipeline.kernel import Execute, kernel
from brittlemap.pipeline.ledger import EXECUTED, HOLDER, Ledger, StageRun, claimed
from brittlemap.pipeline.stages import Stage

BY_HAND = "by hand"  # the fingerprint of a notebook that a person ran, and may have edited
REQUEST = ".requested.json"  # the settings asked for; study.json has those behind the results
SKIPPED_WHEN_QUICK = "paper"  # the tag of the cells that make and test the paper's clusters
TABLE_FORMS = (".csv", ".md", ".tex")
UNPUBLISHED = ("disputes", "doubtful_gold", "by_skill")  # they quote the data, or GSM8K has none


def run_study(study: Study, out: Path) -> Run:
    run, inputs = Run(out), input_hashes(study)
    with claimed(run), ExitStack() as resources:
        (ledger := Ledger(run.folder)).mend()
        _refuse_own_output(study, ledger)
        _announce_changes(study, ledger)
        execute: Execute | None = None
        for stage in stages.STAGES:
            ledger = Ledger(run.folder)
            if not stages.applies(stage, study, run):
                if stage.name in ledger.records:
                    ledger.remove_dependents(stage)
                    ledger.remove(stage.name)
                    ledger.store(finished=False)
                continue
            key = stages.fingerprint(stage, study, _read_by(stage, ledger) or inputs)
            if not _is_current(stage, key, ledger):
                if execute is None:
                    _preflight(study)
                    execute = resources.enter_context(kernel({HOLDER: str(run.folder)}))
                _execute(stage, study, run, execute)
                ledger = Ledger(run.folder)
                ledger.records[stage.name]["fingerprint"] = key
                ledger.store(inputs=inputs, libraries=stages.library_versions())
            # A notebook's parameters cell has the last word, and the later stages must know it.
            study = study.changed(ledger.records[stage.name].get("overrides", {}))
        if execute is None:
            say(f"Nothing to do: {run.folder} is up to date.")
        if execute or not run.manifest.get("finished"):
            finish(Ledger(run.folder))
    return Run(run.folder)


def finish(ledger: Ledger) -> None:
    ledger.manifest.pop("incomplete", None)
    ledger.store(finished=True, models=ledger.run.provenance())


def write_report(stage: Stage, study: Study, run: Run) -> None:
    writer = StageRun(run.folder, stage, study)
    importlib.import_module(f"brittlemap.{stage.module}").write(writer)
    writer.close(BY_HAND)


def is_finished(study: Study, out: Path) -> bool:
    """Does the folder hold a finished run of these settings?"""
    if not Run(out).has("manifest.json") or not open_run(out).manifest.get("finished"):
        return False
    return Ledger(out).study == study


def input_hashes(study: Study) -> dict[str, str]:
    hashes = {}
    for name in study.inputs():
        if name in sources.pins():
            sources.local_copy(name)  # a copy that has changed is an error, even with nothing to do
            hashes[name] = sources.pins()[name]["sha256"]
        elif Path(name).is_file():
            hashes[name] = sha256(Path(name))
    return hashes


def _read_by(stage: Stage, ledger: Ledger) -> dict[str, str]:
    return {
        name: digest
        for earlier in stages.STAGES
        if stage.rests_on(earlier)
        for name, digest in ledger.files(earlier.name).items()
        if not name.startswith(EXECUTED)
    }


def _refuse_own_output(study: Study, ledger: Ledger) -> None:
    ours = {ledger.run.folder / name for stage in ledger.records for name in ledger.files(stage)}
    if clash := ours & {Path(name) for name in study.inputs()}:
        raise BrittlemapError(
            f"The run would replace its input {min(clash)}. Choose another --out."
        )


def _announce_changes(study: Study, ledger: Ledger) -> None:
    for name, record in ledger.records.items():
        for key, value in record.get("overrides", {}).items():
            if record.get("fingerprint") == BY_HAND and study.changed({key: value}) != study:
                say(
                    f"{name} was run by hand with {key} = {value}. It now runs again as the "
                    f"notebook is saved. To keep that value, set {key}={value}."
                )


def _is_current(stage: Stage, key: str, ledger: Ledger) -> bool:
    if not ledger.is_intact(stage) or ledger.records[stage.name]["fingerprint"] != key:
        return False
    # GSM8K's solutions are an optional input: once they can be had, they are worth a rerun.
    lacked = stage is stages.GENERATE and not ledger.run.notes("traces")["had_references"]
    return not (lacked and sources.have_gsm8k())


def _preflight(study: Study) -> None:
    if study.endpoints():
        from brittlemap.llm.preflight import preflight_study
        from brittlemap.traces.problems import load_problems

        preflight_study(study.endpoints(), load_problems(study) if study.generator else None)


def _execute(stage: Stage, study: Study, run: Run, execute: Execute) -> None:
    say(f"[{stage.name}]")
    started = time.monotonic()
    if stage.module:
        write_report(stage, study, run)
    else:
        write_text(run.folder / REQUEST, study.model_dump_json(indent=1))
        parameters = {"study": str(run.folder / REQUEST), "out": str(run.folder)}
        name = f"{EXECUTED}{stage.notebook.name}"
        skip = SKIPPED_WHEN_QUICK if study.quick else ""
        with ThreadPoolExecutor(1) as idle:
            if stage is stages.CLUSTER:  # this process only waits, so it can load what comes after
                idle.map(
                    importlib.import_module, (f"brittlemap.{s.module}" for s in stages.REPORTS)
                )
            executed = execute(stage.notebook, run.folder / name, parameters, skip)
        ledger = Ledger(run.folder)
        ledger.release(name)
        write_text(run.folder / name, executed)
        record = ledger.records.setdefault(stage.name, {"files": {}})
        record["files"][name] = sha256(run.folder / name)
        ledger.store()
    say(f"[{stage.name}] done in {time.monotonic() - started:.0f} s")


def publish(run: Run, folder: Path) -> None:
    """Copy the tables and figures, which hold numbers and labels but quote no sentence."""
    from brittlemap.report.cards import as_markdown

    names = {name for record in run.manifest["stages"].values() for name in record["files"]}
    contents = {"findings.md": as_markdown(run, quotes=False).encode()}
    for path in map(Path, names):
        is_table = f"notes/table-{path.stem}.json" in names and path.suffix in TABLE_FORMS
        if path.parent.name == "figures" or is_table and path.stem not in UNPUBLISHED:
            contents[path.name] = (run.folder / path).read_bytes()
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        if not (folder / name).exists() or (folder / name).read_bytes() != content:
            (folder / name).write_bytes(content)
