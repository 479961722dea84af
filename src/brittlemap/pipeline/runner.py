"""The whole analysis: run each stage whose settings, inputs or source have changed.

The stages run in a working copy of the folder, which takes its place when the last has finished. So
a run that fails or is killed leaves the earlier results whole, and the next resumes the copy.
"""

import importlib
import os
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd

from brittlemap.core import stages
from brittlemap.core.draft import Draft, amend, commit_manifest, output_of
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.files import sha256, text_hash
from brittlemap.core.frames import check_names
from brittlemap.core.messages import say
from brittlemap.core.output import HIDDEN, Hashes, Output
from brittlemap.core.runs import MANIFEST, OWNER, Run
from brittlemap.core.stages import EXECUTED, Stage, listed
from brittlemap.core.study import Study, load_study, study_of_logs
from brittlemap.pipeline import fingerprints
from brittlemap.pipeline.kernel import Kernel
from brittlemap.traces.files import Input

FRAMES = "inputs/"  # the stages share nothing but files, so a DataFrame is kept as one
SLOW = 5  # seconds, from which a stage says how long it took
DOING = {
    stages.GENERATE: "Getting the traces, and grading them",
    stages.DIAGNOSE: "Finding the mistakes",
    stages.CLUSTER: "Grouping the steps and the problems",
    stages.ANALYZE: "Testing each group",
    stages.COMPARE: "Comparing the models",
    stages.VALIDATE: "Trying both methods on simulated outcomes",
    stages.REPAIR: "Assessing the repair",
}
# Refused before any work if they are a user's. Any other clash is found when its stage ends.
KNOWN_FILES = (
    *("rejected.csv", "failures.csv", "problems.csv", "summary.json"),
    *("findings.md", "explorer.html", "paper.pdf"),
)


def run(
    traces: Input | Sequence[Input],
    out: str | os.PathLike[str],
    *,
    settings: Mapping[str, object] | None = None,
    **reading: Any,
) -> Run:
    """Analyse traces, given as files or DataFrames, and write every result to the folder `out`.

    `settings` are a study's, by their dotted names: `{"clusters.min_samples": 3}`. `reading` takes
    the options of `load_traces`, such as `columns`, `model` and `strict`.
    """
    logs = traces if isinstance(traces, list | tuple) else [traces]
    files = [_as_file(log, Run(Path(out)), number) for number, log in enumerate(logs, 1)]
    reading["columns"] = dict(reading.get("columns") or {})
    return run_study(study_of_logs(files, settings, **reading), out)


def run_study(
    study: str | Path | Study,
    out: str | os.PathLike[str],
    *,
    settings: Mapping[str, object] | None = None,
    on_account: Callable[[Run], None] = lambda _: None,
) -> Run:
    """Run a built-in study, such as "demo", or a study file.

    `on_account` is called with the unfinished run once its mistakes are known, before any mode.
    """
    study, results = load_study(study, settings), Run(Path(out))
    (output := output_of(results)).must_own(KNOWN_FILES)
    with output:
        output.keep_all()
        _refuse_own_output(study, results)
        for role, endpoint in fingerprints.served(study).items():
            from brittlemap.llm import checkpoints

            checkpoints.recheck(endpoint, role)  # new weights may be served under the old name
        inputs = fingerprints.input_hashes(study, results)
        if is_up_to_date(study, results, inputs):
            say(f"Nothing to do: {results.folder} is up to date.")
            return results
        _preflight(study)
        _announce_changes(study, results)
        work = _working_copy(results)
        _run_stages(study, work, output, inputs, on_account)
        _replace(output, work, study)
        shutil.rmtree(work.folder)
    return Run(results.folder)


def is_up_to_date(study: Study, run: Run, inputs: Hashes) -> bool:
    """Does the folder hold a finished run of this study, just as it was written?"""
    copy = Output(run.folder, OWNER).owned().get("study.json", "")
    whole = run.manifest["finished"] and run.intact({"study.json": copy})
    return whole and all(fingerprints.is_current(s, study, run, inputs) for s in stages.STAGES)


def write_report(stage: Stage, run: Run, fingerprint: str | None = None) -> None:
    draft = Draft(run.folder, stage)
    importlib.import_module(f"brittlemap.{stage.module}").write(draft)
    draft.commit(record={"fingerprint": fingerprint})


def _run_stages(
    study: Study, work: Run, output: Output, inputs: Hashes, on_account: Callable[[Run], None]
) -> None:
    facts = {"inputs": inputs, "settings": study.stored(work.place)}
    amend(work, **facts, libraries=fingerprints.library_versions())
    with ExitStack() as resources:
        kernel = None
        for stage in stages.STAGES:
            if fingerprints.is_current(stage, study, work, inputs):
                continue
            if not fingerprints.applies(stage, study, work):
                records = work.manifest["stages"]
                amend(work, stages={name: records[name] for name in records if name != stage.name})
                continue
            say(f"[{stage.name}] {DOING.get(stage, 'Writing')}")
            started = time.monotonic()
            fingerprint = fingerprints.fingerprint(stage, study, work, inputs)
            if stage.module:
                write_report(stage, work, fingerprint)
            elif study.quick:
                from brittlemap.pipeline import quick

                quick.make(draft := quick.NotebookRun(work, stage, study, {}), on_account)
                draft.commit(record={"fingerprint": fingerprint})
            else:
                kernel = kernel or resources.enter_context(Kernel())
                _run_notebook(stage, study, work, kernel, fingerprint)
                if stage is stages.DIAGNOSE:
                    on_account(work)
            output.must_own(work.files())
            if (seconds := time.monotonic() - started) >= SLOW:
                say(f"[{stage.name}] done in {seconds:.0f} s")


def _run_notebook(stage: Stage, study: Study, work: Run, kernel: Kernel, fingerprint: str) -> None:
    # The folder does not store an endpoint's secrets, so they go straight to the kernel.
    secrets = study.model_dump(include=set(study.endpoints()))
    executed = kernel.execute(
        stage.notebook,
        {"out": ".."},  # for whoever opens the executed copy, which is in the folder's notebooks/
        request={"out": str(work.folder), "endpoints": secrets},
        failed=work.folder / f"{stage.name}.failed.ipynb",
    )
    draft = Draft(work.folder, stage)
    draft.write_text(f"{EXECUTED}{stage.notebook.name}", executed)
    changed = work.manifest["stages"].get(stage.name, {}).get("instead_of", {})
    draft.commit(add=True, record={"fingerprint": fingerprint, "instead_of": changed})


def _working_copy(results: Run) -> Run:
    """What an unfinished run left, or else a copy of the stages whose files are as written."""
    work = Run(results.folder / HIDDEN / "next")
    if not work.has(MANIFEST):
        shutil.rmtree(work.folder, ignore_errors=True)  # what a kill left of one
        records = stages.fresh(manifest := results.manifest)
        whole = {s: record for s, record in records.items() if results.intact(record["files"])}
        with Output(work.folder, OWNER) as output:
            for name in (name for record in whole.values() for name in record["files"]):
                shutil.copyfile(results.folder / name, output.path(name))
            commit_manifest(output, manifest | {"stages": whole})
    return work


def _replace(output: Output, work: Run, study: Study) -> None:
    """Commit the working copy to the folder, and drop the DataFrames of earlier runs."""
    for name in Output(work.folder, OWNER).owned():
        there = output.folder / name
        if not there.is_file() or sha256(there) != sha256(work.folder / name):
            shutil.copyfile(work.folder / name, output.path(name))
    frames = [name for name in output.owned() if name.startswith(FRAMES)]
    unused = [name for name in frames if str(output.folder / name) not in study.inputs()]
    commit_manifest(output, work.manifest | {"finished": True, "models": work.provenance()}, unused)


def _as_file(log: Input, out: Run, number: int) -> str:
    if isinstance(log, str | os.PathLike):
        return os.fspath(log)
    if not isinstance(log, pd.DataFrame):
        raise BrittlemapError(f"Traces are files or DataFrames, not {type(log).__name__}.")
    check_names(log, f"DataFrame {number}")
    rows = log.to_json(orient="records", lines=True, double_precision=15, default_handler=str)
    # Named by its content, so that the earlier results keep their input until they are replaced.
    name = f"{FRAMES}{text_hash(rows)[:8]}/dataframe{number}.jsonl"
    output_of(out).must_own(KNOWN_FILES)
    out.write_text(name, rows)
    return str(out.folder / name)


def _refuse_own_output(study: Study, run: Run) -> None:
    ours = {run.folder / name for name in listed(run.manifest)}
    if clash := ours & {Path(name) for name in study.inputs()}:
        raise BrittlemapError(
            f"The run would replace its input {min(clash)}. Choose another --out."
        )


def _announce_changes(study: Study, run: Run) -> None:
    for name, record in run.manifest["stages"].items():
        for key in record.get("instead_of", {}) if not record.get("fingerprint") else ():
            if (value := run.study.value(key)) != study.value(key):
                say(
                    f"{name} was run by hand with {key} = {value}. It now runs again as the "
                    f"notebook is saved. To keep that value, set {key}={value}."
                )


def _preflight(study: Study) -> None:
    """Say what is missing or unreachable before any stage has run."""
    if not (study.embedder or study.quick):
        from brittlemap.embedding.local import model_folder

        model_folder(study.local_embedder)
    if served := fingerprints.served(study):
        from brittlemap.llm.preflight import preflight_study
        from brittlemap.traces.problems import load_problems

        preflight_study(served, load_problems(study) if study.generator else None)
